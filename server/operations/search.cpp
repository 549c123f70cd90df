#include "gpu/search/query.hpp"
#include "server/core/error.hpp"
#include "server/operations/operation.hpp"

namespace pointserve::server {
namespace {

class Search final : public Operation {
 public:
  Search(const v1::SearchRequest& request, const Context& context)
      : cloud_(context.cloud("cloud", request.cloud())),
        queries_(context.cloud("queries", request.queries())),
        store_(context.store),
        outlet_(context.outlet("delivery", request.delivery())) {
    if (request.has_neighbors()) options_.neighbors = request.neighbors();
    if (request.has_radius()) options_.radius = request.radius();
  }

  void issue(gpu::Executor& executor) override {
    query_.emplace(executor, tree(executor), cloud_.get().local_origin(), queries_.get(), options_);
    send(executor);
  }

  bool issue_again(gpu::Executor& executor) override {
    if (!query_->rerun_if_needed(executor)) return outlet_.send_again_if_needed(executor);
    send(executor);
    return true;
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    if (built_) cloud_.resident->keep(built_);
    v1::SearchResponse& response = *result.mutable_search();
    outlet_.describe_list(executor, 0, v1::SCALAR_TYPE_UINT32, *response.mutable_offsets(), parcel);
    outlet_.describe_list(executor, 1, v1::SCALAR_TYPE_UINT32, *response.mutable_indices(), parcel);
    outlet_.describe_list(executor, 2, v1::SCALAR_TYPE_FLOAT32, *response.mutable_distances(),
                          parcel);
  }

 private:
  // A resident cloud's is built once and then kept with it, if there is room.
  gpu::PointTree tree(gpu::Executor& executor) {
    const gpu::Cloud& cloud = cloud_.get();
    if (cloud_.resident) {
      if (const auto kept = cloud_.resident->tree()) return kept->tree;
      if (auto room =
              store_.allot_beside(*cloud_.resident, gpu::point_tree_bytes(cloud.size.capacity()))) {
        built_ = std::make_shared<KeptTree>(KeptTree{{}, *std::move(room)});
        return built_->tree =
                   gpu::build_point_tree(executor, cloud, built_->storage.part.bytes().data());
      }
    }
    return gpu::build_point_tree(executor, cloud);
  }

  void send(gpu::Executor& executor) {
    const gpu::QueryAnswer& answer = query_->answer();
    outlet_.send(executor, {{answer.offsets, answer.offset_count, sizeof(std::uint32_t)},
                            {answer.indices, answer.pairs, sizeof(std::uint32_t)},
                            {answer.distances, answer.pairs, sizeof(float)}});
  }

  const FrameCloud& cloud_;
  const FrameCloud& queries_;
  ResidentStore& store_;
  Outlet outlet_;
  gpu::QueryOptions options_;
  std::shared_ptr<KeptTree> built_;
  std::optional<gpu::Query> query_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::SearchRequest& request, const Context& context) {
  return std::make_unique<Search>(request, context);
}

}  // namespace pointserve::server
