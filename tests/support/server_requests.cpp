#include "tests/support/server_requests.hpp"

#include "client/cli/presets.hpp"
#include "client/sim/lidar.hpp"

namespace pointserve::test {

void write_test_model(const std::filesystem::path& directory) {
  cli::write_model(directory / kModel, cli::random_preset("second-kitti"));
}

v1::PointCloud street_scan(std::uint32_t rays, double x) {
  const std::uint16_t beams = rays < kUsualScan / 4 ? 16 : 64;
  return sim::scan(sim::street(), {.pose = {.x = x}}, {.beams = beams, .columns = rays / beams});
}

v1::Operation pass_through(const std::string& cloud, const std::string& field, double min) {
  v1::Operation operation;
  v1::FilterRequest& filter = *operation.mutable_filter();
  filter.add_inputs()->mutable_cloud()->set_name(cloud);
  filter.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  v1::PassThrough& step = *filter.add_steps()->mutable_pass_through();
  step.set_field(field);
  step.set_min(min);
  return operation;
}

v1::Operation chain(const std::string& cloud, double leaf) {
  v1::Operation operation = pass_through(cloud, "z", -1.4);
  operation.mutable_filter()->add_steps()->mutable_voxel_grid()->set_leaf(leaf);
  return operation;
}

v1::Operation registration(const std::string& source, const std::string& target) {
  v1::Operation operation;
  operation.mutable_registration()->mutable_source()->set_name(source);
  operation.mutable_registration()->mutable_target()->set_name(target);
  return operation;
}

v1::Operation inference(const std::string& cloud) {
  v1::Operation operation;
  v1::InferRequest& infer = *operation.mutable_infer();
  infer.set_model(kModel);
  infer.mutable_cloud()->set_name(cloud);
  infer.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  return operation;
}

v1::Frame frame_of(const std::vector<v1::PointCloud>& clouds,
                   const std::vector<v1::Operation>& operations) {
  v1::Frame frame;
  for (char name = 'a'; const v1::PointCloud& cloud : clouds) {
    v1::Input& input = *frame.add_inputs();
    input.set_name(std::string(1, name++));
    *input.mutable_cloud() = cloud;
  }
  frame.mutable_operations()->Assign(operations.begin(), operations.end());
  return frame;
}

std::string answer_of(v1::FrameResult result) {
  result.clear_execution();
  return result.SerializeAsString();
}

}  // namespace pointserve::test
