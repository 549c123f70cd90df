#include "tests/support/server_fixture.hpp"
#include "tests/support/server_links.hpp"

namespace pointserve::test {
namespace {

using client::Code;

using Limits = ServerTest;
POINTSERVE_ON_EACH_DEVICE(Limits);

TEST_P(Limits, SizesThatDisagreeOrOverflowAreRefusedBeforeAnyAllocation) {
  using Cloud = v1::PointCloud;
  const auto reshape = [](std::uint32_t width, std::uint32_t height, std::uint32_t step) {
    return [=](Cloud& cloud) {
      cloud.set_width(width);
      cloud.set_height(height);
      cloud.set_point_step(step);
      cloud.mutable_buffer()->mutable_data()->clear();
    };
  };
  const std::map<std::string, std::function<void(Cloud&)>> faults{
      {"a byte too few", [](Cloud& c) { c.mutable_buffer()->mutable_data()->pop_back(); }},
      {"a byte too many", [](Cloud& c) { c.mutable_buffer()->mutable_data()->push_back(0); }},
      {"no buffer", [](Cloud& c) { c.clear_buffer(); }},
      {"a second row", [](Cloud& c) { c.set_height(2); }},
      {"rows that overlap", [](Cloud& c) { c.set_row_step(c.point_step()); }},
      {"no stride", [](Cloud& c) { c.set_point_step(0); }},
      {"a field past the stride",
       [](Cloud& c) { c.mutable_fields(3)->set_offset(c.point_step() - 3); }},
      {"an offset that wraps", [](Cloud& c) { c.mutable_fields(3)->set_offset(0xffff'fffe); }},
      {"a count that wraps", [](Cloud& c) { c.mutable_fields(3)->set_count(0x4000'0001); }},
      {"an unknown type", [](Cloud& c) { c.mutable_fields(3)->set_type(v1::ScalarType{99}); }},
      {"a row that wraps to no bytes", reshape(1 << 27, 1, 32)},
      {"points that wrap to none", reshape(1 << 16, 1 << 16, 32)},
      {"bytes that wrap to none in 64 bits", reshape(1U << 31, 1U << 28, 32)}};

  start_with_metrics();
  Links links(connect());
  const v1::PointCloud scan = street_scan();
  const auto allocations = status().device_allocations();
  for (const auto& [name, damage] : faults) {
    v1::PointCloud cloud = scan;
    damage(cloud);
    for (const Link link : kLinks) {
      EXPECT_THAT([&] { client::check(links.run(link, frame_of({cloud}, {chain("a")}))); },
                  FailsWith(Code::kInvalidArgument))
          << name;
    }
  }
  EXPECT_EQ(status().device_allocations(), allocations);
  EXPECT_EQ(metrics().sum("pointserve_stage_seconds_count", {R"(stage="upload")"}), 0);
  EXPECT_NO_THROW(client::check(links.run(Link::kStream, frame_of({scan}, {chain("a")}))));
}

TEST_P(Limits, TensorsWhoseShapesDisagreeOrOverflowAreRefused) {
  start_with_model();
  for (const std::uint64_t rows : {3ULL, 1ULL << 60, (1ULL << 60) + 2}) {
    v1::InferRequest request;
    request.set_model(kModel);
    v1::SparseTensor& voxels = *request.mutable_voxels();
    voxels.mutable_coords()->set_type(v1::SCALAR_TYPE_INT32);
    voxels.mutable_features()->set_type(v1::SCALAR_TYPE_FLOAT32);
    for (v1::Tensor* tensor : {voxels.mutable_coords(), voxels.mutable_features()}) {
      tensor->add_shape(rows);
      tensor->add_shape(4);
      tensor->mutable_buffer()->set_data(std::string(32, '\0'));
    }
    EXPECT_THAT([&] { connect().infer(request); }, FailsWith(Code::kInvalidArgument, "coords"))
        << rows;
  }
}

TEST_P(Limits, ARequestAboveALimitIsRefusedWithTheLimitsNameAndSetting) {
  start({"--max-request-size", "1000000", "--max-operations", "3"});
  const client::Client client = connect();
  const v1::Frame large = frame_of({street_scan(kUsualScan)}, {chain("a")});
  const auto names_the_limit =
      testing::AllOf(FailsWith(Code::kResourceExhausted, "1000000"),
                     FailsWith(Code::kResourceExhausted, "--max-request-size"));
  EXPECT_THAT([&] { client.run(large); }, names_the_limit);
  EXPECT_THAT([&] { client::SharedMemory(client).run(large); }, names_the_limit);

  const auto run_chains = [&](int count) {
    client::check(client.run(frame_of({street_scan()}, std::vector(count, chain("a")))));
  };
  EXPECT_THAT([&] { run_chains(4); }, FailsWith(Code::kResourceExhausted, "--max-operations"));
  EXPECT_NO_THROW(run_chains(3));
}

}  // namespace
}  // namespace pointserve::test
