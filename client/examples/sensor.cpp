// A lidar driver that has each sweep thinned by the server:  sensor-example [ADDRESS]

#include <cmath>
#include <iostream>
#include <thread>

#include "client/lib/stream.hpp"
#include "common/allocator.hpp"

namespace client = pointserve::client;
namespace v1 = pointserve::v1;

struct Point {
  float x, y, z, intensity;
};

// Stands in for the hardware: ten sweeps a second of a round wall.
std::vector<Point> read_sweep() {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  std::vector<Point> sweep;
  for (float height : {-1.5F, -0.5F, 0.5F, 1.5F}) {
    for (int column = 0; column < 2048; ++column) {
      const float angle = column * 0.003F;
      sweep.push_back({10 * std::cos(angle), 10 * std::sin(angle), height, 1});
    }
  }
  return sweep;
}

// All that is the same for every sweep: the driver's layout, and what to do with it.
v1::Frame describe_work() {
  v1::Frame frame;
  v1::Input& input = *frame.add_inputs();
  input.set_name("sweep");
  input.mutable_cloud()->set_point_step(sizeof(Point));
  for (std::uint32_t offset = 0; const char* name : {"x", "y", "z", "intensity"}) {
    v1::PointField& field = *input.mutable_cloud()->add_fields();
    field.set_name(name);
    field.set_type(v1::SCALAR_TYPE_FLOAT32);
    field.set_offset(offset);
    offset += sizeof(float);
  }

  v1::FilterRequest& filter = *frame.add_operations()->mutable_filter();
  filter.add_inputs()->mutable_cloud()->set_name("sweep");
  filter.add_steps()->mutable_voxel_grid()->set_leaf(0.5);
  filter.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  return frame;
}

void on_reply(const v1::StreamResponse& reply) {
  std::cout << "sweep " << reply.sequence() << ": ";
  if (reply.has_skipped()) {
    std::cout << "skipped\n";
  } else if (reply.has_error()) {
    std::cout << reply.error().message() << '\n';
  } else if (const v1::OperationResult& result = reply.result().results(0); result.has_filter()) {
    std::cout << result.filter().cloud().width() << " points\n";
  } else {
    std::cout << result.outcome().message() << '\n';
  }
}

int main(int argc, char** argv) {
  pointserve::keep_freed_memory();
  const client::Client server(argc > 1 ? argv[1] : client::kDefaultAddress);
  client::Stream stream(server.with_timeout(std::chrono::seconds(5)), on_reply,
                        {.newest_only = true});

  const v1::Frame work = describe_work();
  for (int i = 0; i < 10; ++i) {
    const auto sweep = std::make_shared<std::vector<Point>>(read_sweep());
    v1::Frame frame = work;
    v1::PointCloud& cloud = *frame.mutable_inputs(0)->mutable_cloud();
    cloud.set_width(sweep->size());

    // The points are sent from where they lie, and the stream holds `sweep` for as long as it must.
    client::Attachments attachments;
    client::attach(*cloud.mutable_buffer(), std::as_bytes(std::span(*sweep)), attachments, sweep);
    stream.send(std::move(frame), std::move(attachments));
  }
  stream.flush();
}
