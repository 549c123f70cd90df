#include <filesystem>
#include <fstream>
#include <thread>

#include "client/lib/resident_cloud.hpp"
#include "client/lib/shared_memory.hpp"
#include "common/io/cloud.hpp"
#include "common/safetensors.hpp"
#include "tests/support/server_fixture.hpp"

namespace pointserve::test {
namespace {

using client::Code;
using testing::ElementsAre;

std::vector<float> floats(std::string_view bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// One point on the x axis.
v1::PointCloud point_at(float x, std::optional<int> milliseconds = {}) {
  v1::PointCloud cloud;
  for (const char* name : {"x", "y", "z"}) io::append_field(cloud, name, v1::SCALAR_TYPE_FLOAT32);
  const float xyz[] = {x, 0, 0};
  cloud.set_width(1);
  cloud.mutable_buffer()->set_data(xyz, sizeof(xyz));
  if (milliseconds) {
    cloud.mutable_stamp()->set_seconds(1'800'000'000 + *milliseconds / 1000);
    cloud.mutable_stamp()->set_nanos(*milliseconds % 1000 * 1'000'000);
  }
  return cloud;
}

// Serves "lag": for each of four voxels along x, gain * (time lag + 1).
class ServedModels : public ServerTest {
 protected:
  void write(const std::vector<float>& gain) const {
    std::filesystem::create_directories(folder_.path() / "lag");
    std::ofstream(folder_.path() / "lag/model.txtpb") << R"(
        format_version: 1  grid { z: 1 y: 1 x: 4 }  input_channels: 1
        voxelization {
          max { x: 4 y: 1 z: 1 }  voxel_size { x: 1 y: 1 z: 1 }  max_points_per_voxel: 1
          features { field: "time_lag" time_lag: true }
        }
        layers { name: "a" convolution { kind: CONVOLUTION_KIND_SUBMANIFOLD weight: "w" bias: "b" } }
        outputs { name: "out" layer: "a" })";
    std::ofstream(folder_.path() / "lag/weights.safetensors")
        << safetensors::serialize({{"w", {{1, 1}, {gain[0]}}}, {"b", {{gain.size()}, gain}}});
  }

  void serve() { start({"--models", folder_.path()}); }

  static v1::InferRequest request_of(const std::vector<v1::PointCloud>& sweeps) {
    v1::InferRequest request;
    request.set_model("lag");
    for (const v1::PointCloud& cloud : sweeps) {
      *request.mutable_sweeps()->add_sweeps()->mutable_cloud()->mutable_cloud() = cloud;
    }
    return request;
  }

  static float gain(const client::Client& client) {
    const v1::InferResponse response = client.infer(request_of({point_at(1)}));
    return floats(response.outputs(0).tensor().features().buffer().data()).at(0);
  }

  TemporaryFolder folder_;
};
POINTSERVE_ON_EACH_DEVICE(ServedModels);

TEST_P(ServedModels, LoadReloadAndUnloadWhileServing) {
  serve();
  const client::Client client = connect();
  write({2});
  EXPECT_THAT([&] { gain(client); }, FailsWith(Code::kNotFound));
  EXPECT_FALSE(client.load_model("lag").compute_bounds().empty());
  const auto allocations = status().device_allocations();
  EXPECT_EQ(gain(client), 2);
  EXPECT_EQ(status().device_allocations(), allocations);

  {
    const std::jthread sensor([own = connect()](const std::stop_token& stop) {
      while (!stop.stop_requested()) EXPECT_THAT(gain(own), testing::AnyOf(2, 3));
    });
    write({5, 5});
    EXPECT_THAT([&] { client.load_model("lag"); },
                FailsWith(Code::kInvalidArgument, "layer 'a': tensor 'b'"));
    EXPECT_EQ(gain(client), 2);
    write({3});
    client.load_model("lag");
    EXPECT_EQ(gain(client), 3);
  }

  EXPECT_THAT([&] { client.load_model(folder_.path() / "lag"); }, FailsWith(Code::kNotFound));
  client.unload_model("lag");
  EXPECT_TRUE(status().models().empty());
  EXPECT_THAT([&] { client.unload_model("lag"); }, FailsWith(Code::kNotFound));
}

TEST_P(ServedModels, SweepsMayBeResidentAndADenseOutputShared) {
  write({2});
  serve();
  const client::Client client = connect();
  const auto older = client::ResidentCloud::upload(client, point_at(0.5, 750));
  v1::Frame frame;
  v1::InferRequest& request = *frame.add_operations()->mutable_infer();
  request = request_of({point_at(0.5, 1250), older.cloud()});
  for (const double value : {1, 0, 0, 2, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}) {
    request.mutable_sweeps()->mutable_sweeps(1)->mutable_pose()->add_matrix(value);
  }
  request.set_dense(true);
  request.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);

  const client::SharedMemory link(client);
  const client::Lease lease = link.lease(1 << 16);
  const v1::FrameResult result = link.run(lease.stage(frame));
  client::check(result);
  const v1::InferResponse& response = result.results(0).infer();
  const v1::Tensor& dense = response.outputs(0).dense();
  EXPECT_THAT(dense.shape(), ElementsAre(1, 1, 1, 1, 4));
  EXPECT_THAT(floats(wire::Rope(lease.view(dense.buffer())).to_string()), ElementsAre(2, 0, 3, 0));
  EXPECT_EQ(response.layers(0).pairs(), 2);
  const v1::ComputeBound stated = status().models(0).compute_bounds(0);
  EXPECT_DOUBLE_EQ(response.compute_bound_ms(), stated.network_ms() + stated.voxelization_ms());
}

TEST_P(ServedModels, ATimeLagIsNeverGuessed) {
  write({2});
  serve();
  v1::InferRequest request = request_of({point_at(1, 0), point_at(2)});
  EXPECT_THAT([&] { connect().infer(request); },
              FailsWith(Code::kInvalidArgument, "sweep 1 has no stamp"));
  *request.mutable_cloud()->mutable_cloud() = point_at(1, 0);
  EXPECT_THAT([&] { connect().infer(request); },
              FailsWith(Code::kInvalidArgument, "no field 'time_lag'"));
}

}  // namespace
}  // namespace pointserve::test
