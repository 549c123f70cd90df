#include "gpu/image/match.hpp"
#include "server/core/error.hpp"
#include "server/operations/operation.hpp"

namespace pointserve::server {
namespace {

class Matching final : public Operation {
 public:
  Matching(const v1::MatchFeaturesRequest& request, const Context& context)
      : query_(within("query", [&] { return &context.inputs.descriptors(request.query()); })),
        train_(within("train", [&] { return &context.inputs.descriptors(request.train()); })),
        options_{!request.no_cross_check(),
                 request.has_ratio() ? std::optional(request.ratio()) : std::nullopt},
        outlet_(context.outlet("delivery", request.delivery())) {}

  void issue(gpu::Executor& executor) override {
    matched_ = arrays();
    const auto [matches, count] = gpu::match(executor, query_->get(), train_->get(), options_);
    outlet_.send(executor, {{matches, count, sizeof(gpu::Match)}});
  }

  // A detection that runs again does so into new arrays.
  bool issue_again(gpu::Executor& executor) override {
    if (matched_ == arrays()) return false;
    issue(executor);
    return true;
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    v1::Tensor& tensor = *result.mutable_match()->mutable_matches();
    outlet_.describe_list(executor, 0, v1::SCALAR_TYPE_INT32, tensor, parcel);
    tensor.add_shape(sizeof(gpu::Match) / sizeof(std::int32_t));
  }

 private:
  using Arrays = std::pair<const gpu::Descriptor*, const gpu::Descriptor*>;

  Arrays arrays() const { return {query_->get().items, train_->get().items}; }

  const FrameDescriptors* query_;
  const FrameDescriptors* train_;
  gpu::MatchOptions options_;
  Outlet outlet_;
  Arrays matched_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::MatchFeaturesRequest& request, const Context& context) {
  return std::make_unique<Matching>(request, context);
}

}  // namespace pointserve::server
