#include "tests/e2e/fuzz/seeds.hpp"

#include <google/protobuf/text_format.h>

#include <random>

#include "client/lib/parts.hpp"
#include "common/io/cloud_file.hpp"
#include "tests/server/doubling_model.hpp"

namespace pointserve::test {
namespace {

// A $WORD stands for the text below. The data of "scan", "wide", "depth" and "grey" is put in
// later.
constexpr const char* kOperations[] = {
    R"(filter { inputs { $SCAN } fields: ["x", "y", "z", "ring"] indices { $INLINE }
         steps { pass_through { field: "intensity" min: 0.1 max: 0.9 } }
         steps { crop_box { min { x: -9 y: -9 z: -9 } max { x: 9 y: 9 z: 9 } pose { $POSE } } }
         steps { range { min: 0.5 max: 50 } } })",
    R"(filter { inputs { $SCAN pose { $POSE } steps { deskew { motion { $POSE } reference: 0.5 } } }
         inputs { $SCAN } max_skew: 0.2 steps { transform { matrix { $POSE } } } })",
    R"(filter { inputs { $SCAN } steps { deskew { poses { stamp { seconds: 99 } pose { $POSE } }
         poses { stamp { seconds: 101 } pose { $POSE } } reference_stamp { seconds: 100 } } } })",
    R"(filter { inputs { $SCAN } steps { voxel_grid { leaf: 0.5 min_points: 1 } } })",
    R"(filter { inputs { cloud { name: "wide" } } steps { voxel_grid { leaf: 0.5 } }
         steps { normals { neighbors: 5 } } delivery { mode: DELIVERY_MODE_RESIDENT } })",
    R"(filter { inputs { $SCAN } steps { statistical_outliers { neighbors: 8 stddev: 1 } }
         steps { radius_outliers { radius: 1 min_neighbors: 2 } } })",
    R"(filter { inputs { cloud { name: "depth" } } steps { normals { neighbors: 9 viewpoint { z: 1 } } } })",
    R"(filter { inputs { $SCAN } steps { plane { threshold: 0.1 iterations: 20 keep: PLANE_KEEP_OUTLIERS } } })",
    R"(filter { inputs { $RESIDENT } steps { clusters { tolerance: 0.6 min_size: 2 max_size: 999 } } })",
    R"(search { $SCAN queries { name: "scan" } neighbors: 3 })",
    R"(search { $RESIDENT queries { name: "scan" } radius: 0.5 })",
    R"(registration { $PAIR guess { $POSE } fitness: true aligned { $INLINE } neighbors: 8 })",
    R"(registration { $PAIR method: REGISTRATION_METHOD_ICP kernel: ROBUST_KERNEL_HUBER leaf: 0 })",
    R"(registration { $PAIR method: REGISTRATION_METHOD_VGICP resolution: 1 })",
    R"(registration { $PAIR method: REGISTRATION_METHOD_NDT resolution: 2 })",
    R"(registration { source { name: "wide" } target { name: "wide" } method: REGISTRATION_METHOD_POINT_TO_PLANE })",
    R"(registration { source { name: "scan" } target { cloud { buffer { handle: "$HANDLE" } } } })",
    R"(registration { source { name: "scan" } map: "room" })",
    R"(registration { source { name: "depth" } target { name: "depth" } method: REGISTRATION_METHOD_PROJECTIVE })",
    R"(odometry { $LIDAR start { leaf: 0.5 max_points: 2000 guess { $POSE } } })",
    R"(odometry { $LIDAR prior { $POSE } deskewed { $INLINE } local_map { $INLINE } })",
    R"(odometry { tracker { name: "lost" epoch: 1 } $SCAN start { map: "room" guess { $POSE } } })",
    R"(odometry { tracker { name: "lost" epoch: 1 } $SCAN })",
    R"(track { $CAMERA start { max_distance: 0.1 } })",
    R"(track { $CAMERA prior { $POSE } })",
    R"(infer { model: "tiny" $SCAN })",
    R"(infer { model: "tiny" sweeps { sweeps { $SCAN } sweeps { $SCAN pose { $POSE } } } dense: true })",
    R"(infer { model: "tiny" precision: PRECISION_FP32 voxels {
         coords { type: SCALAR_TYPE_INT32 shape: [2, 4] buffer { data: "$SITE\1\0\0\0$SITE\2\0\0\0" } }
         features { type: SCALAR_TYPE_FLOAT32 shape: [2, 1] buffer { data: "\0\0\0?\0\0\0@" } } } })",
    R"(detect { image { name: "grey" } mask { name: "grey" } max_features: 50 levels: 3 })",
    R"(detect { image { name: "grey" } detector: DETECTOR_FAST threshold: 20 max_per_cell: 2 cell_size: 16 })",
    R"(match { query { $DESCRIPTORS } train { $DESCRIPTORS } ratio: 0.8 })",
};

// Frames whose operations read each other's outputs.
constexpr const char* kChains[] = {
    R"(operations { name: "thin" filter { inputs { $SCAN } steps { voxel_grid { leaf: 0.3 } } } }
       operations { name: "moved" odometry { tracker { name: "chained" epoch: 1 } cloud { name: "thin" } start { max_points: 2000 } } }
       operations { infer { model: "tiny" cloud { name: "moved" } delivery { $INLINE } } }
       operations { registration { source { name: "thin" } target { name: "scan" } } })",
    R"(operations { name: "corners" detect { image { name: "grey" } } }
       operations { match { query { name: "corners" } train { name: "corners" } delivery { $INLINE } } })",
};

constexpr std::pair<const char*, const char*> kWords[] = {
    {"$PAIR", R"(source { name: "scan" } target { name: "scan" } max_iterations: 5)"},
    {"$LIDAR", R"(tracker { name: "lidar" epoch: 1 } $SCAN)"},
    {"$CAMERA", R"(tracker { name: "camera" epoch: 1 } depth { name: "depth" })"},
    {"$SCAN", R"(cloud { name: "scan" })"},
    {"$RESIDENT", R"(cloud { cloud { buffer { handle: "$HANDLE" } } })"},
    {"$INLINE", "mode: DELIVERY_MODE_INLINE"},
    {"$POSE", "matrix: [1, 0, 0, 0.02,  0, 1, 0, 0,  0, 0, 1, 0,  0, 0, 0, 1]"},
    {"$SITE", R"(\0\0\0\0\1\0\0\0\1\0\0\0)"},
    {"$DESCRIPTORS", R"(descriptors { type: SCALAR_TYPE_UINT8 shape: [2, 32] buffer { data:
         "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ+/" } })"},
};

constexpr char kModelText[] = R"(
  format_version: 1 input_channels: 1 grid { z: 8 y: 32 x: 32 }
  voxelization { min { x: -8 y: -8 z: -2 } max { x: 8 y: 8 z: 2 } voxel_size { x: 0.5 y: 0.5 z: 0.5 }
                 max_points_per_voxel: 3 features { field: "intensity" } }
  layers { name: "same" convolution { kind: CONVOLUTION_KIND_SUBMANIFOLD weight: "w" } }
  layers { name: "down" convolution { kind: CONVOLUTION_KIND_STRIDED weight: "w" stride { z: 2 y: 2 x: 2 } } }
  layers { name: "up" convolution { kind: CONVOLUTION_KIND_INVERSE weight: "w" inverse_of: "down" } }
  layers { name: "flat" drop_z {} }
  outputs { name: "out" layer: "flat" } outputs { name: "coarse" layer: "down" dense: true })";

constexpr int kPoints = 400;

template <class Message>
Message parse(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) {
    throw std::logic_error("a seed does not parse: " + text);
  }
  return message;
}

std::string expand(std::string text, const std::string& handle) {
  const auto replace = [&](std::string_view word, std::string_view meaning) {
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word)) {
      text.replace(at, word.size(), meaning);
    }
  };
  for (const auto& [word, meaning] : kWords) replace(word, meaning);
  replace("$HANDLE", handle);
  return text;
}

template <class... Values>
void append(v1::Buffer& buffer, Values... values) {
  (buffer.mutable_data()->append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

// Calls `add` with each point on the walls of a room, and a number from 0 to 1.
template <class Add>
void room(Add add) {
  std::mt19937 random;
  std::uniform_real_distribution<float> across(-1, 1);
  for (int i = 0; i < kPoints; ++i) {
    std::array<float, 3> point{across(random), across(random), across(random)};
    point[i % 3] = i % 2 == 0 ? 1 : -1;
    add(3 * point[0], 2 * point[1], point[2], static_cast<float>(i) / kPoints);
  }
}

std::vector<v1::Input> seed_inputs() {
  auto scan =
      parse<v1::Input>(R"(name: "scan" cloud { point_step: 22 height: 1 stamp { seconds: 100 }
    fields { name: "x" type: 7 count: 1 } fields { name: "y" offset: 4 type: 7 count: 1 }
    fields { name: "z" offset: 8 type: 7 count: 1 } fields { name: "intensity" offset: 12 type: 7 count: 1 }
    fields { name: "ring" offset: 16 type: 4 count: 1 } fields { name: "time" offset: 18 type: 7 count: 1 }
    time { field: "time" unit: TIME_UNIT_SECONDS base: TIME_BASE_STAMP } })");
  auto wide = parse<v1::Input>(R"(name: "wide" cloud { point_step: 32 height: 1
    fields { name: "x" type: 8 count: 1 } fields { name: "y" offset: 8 type: 8 count: 1 }
    fields { name: "z" offset: 16 type: 8 count: 1 } fields { name: "rgb" offset: 24 type: 6 count: 1 }
    fields { name: "pair" offset: 28 type: 3 count: 2 } })");
  scan.mutable_cloud()->set_width(kPoints);
  wide.mutable_cloud()->set_width(kPoints);
  room([&](float x, float y, float z, float share) {
    append(*scan.mutable_cloud()->mutable_buffer(), x, y, z, share, std::uint16_t{3}, share / 10);
    append(*wide.mutable_cloud()->mutable_buffer(), x + 5e5, y + 4e6, z + 0.0, share, share);
  });

  auto depth = parse<v1::Input>(R"(name: "depth" cloud { width: 40 height: 32 stamp { seconds: 100 }
    depth { type: SCALAR_TYPE_UINT16 fx: 40 fy: 40 cx: 20 cy: 16 } })");
  for (int i = 0; i < 40 * 32; ++i) {
    const int millimetres = 1500 - 15 * std::abs(i % 40 - 20) - 10 * std::abs(i / 40 - 16);
    append(*depth.mutable_cloud()->mutable_buffer(), static_cast<std::uint16_t>(millimetres));
  }
  auto grey = parse<v1::Input>(
      R"(name: "grey" image { width: 96 height: 80 encoding: IMAGE_ENCODING_MONO8 })");
  std::mt19937 random;
  for (int i = 0; i < 96 * 80; ++i) {
    append(*grey.mutable_image()->mutable_buffer(), static_cast<std::uint8_t>(random()));
  }
  return {scan, wide, depth, grey};
}

void fit(v1::Buffer& buffer, double bytes) {
  constexpr double kMostBytes = 100'000;
  if (!buffer.has_data() || buffer.data().empty() || bytes > kMostBytes) return;
  std::string& data = *buffer.mutable_data();
  while (data.size() < bytes) data += data;
  data.resize(bytes);
}

double size_of(v1::ScalarType type) {
  constexpr int kSizes[] = {0, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 2};
  return kSizes[static_cast<unsigned>(type) % std::size(kSizes)];
}

}  // namespace

void write_seed_files(const std::filesystem::path& folder) {
  const server::DoublingModel model{kModelText, {{"w", {{1, 3, 3, 3, 1}, std::vector(27, 0.1F)}}}};
  model.write(folder / "models" / kSeedModel);
  std::filesystem::create_directory(folder / "maps");
  io::write_cloud(folder / "maps" / (std::string(kSeedMap) + ".pcd"), seed_cloud());
}

v1::PointCloud seed_cloud() {
  return seed_inputs().front().cloud();
}

std::vector<v1::Frame> seed_frames(const std::string& handle) {
  const std::vector<v1::Input> inputs = seed_inputs();
  const auto named = [&](const std::string& name) {
    return *std::ranges::find(inputs, name, &v1::Input::name);
  };
  std::vector<v1::Frame> frames;
  // One operation holds its inputs, so that it can be a plain call too.
  for (const char* text : kOperations) {
    auto operation = parse<v1::Operation>(expand(text, handle));
    client::for_each<v1::CloudSource>(operation, [&](v1::CloudSource& source) {
      if (source.has_name()) *source.mutable_cloud() = named(source.name()).cloud();
    });
    client::for_each<v1::ImageSource>(operation, [&](v1::ImageSource& source) {
      *source.mutable_image() = named(source.name()).image();
    });
    *frames.emplace_back().add_operations() = operation;
  }
  for (const char* text : kChains) {
    v1::Frame& frame = frames.emplace_back(parse<v1::Frame>(expand(text, handle)));
    frame.mutable_inputs()->Assign(inputs.begin(), inputs.end());
  }
  return frames;
}

std::vector<std::string> seed_words() {
  return {kSeedModel, kSeedMap, "scan",      "wide", "depth", "grey",     "thin",      "moved",
          "corners",  "lidar",  "camera",    "x",    "Y",     "z",        "intensity", "ring",
          "time",     "t",      "timestamp", "rgb",  "label", "normal_x", "sensor_id"};
}

void fit_buffers(google::protobuf::Message& request) {
  const auto fit_rows = [](auto& grid, double element) {
    const double row = grid.row_step() > 0 ? grid.row_step() : grid.width() * element;
    fit(*grid.mutable_buffer(), row * grid.height());
  };
  client::for_each<v1::PointCloud>(request, [&](v1::PointCloud& cloud) {
    fit_rows(cloud, cloud.has_depth() ? size_of(cloud.depth().type()) : cloud.point_step());
  });
  client::for_each<v1::Image>(request, [&](v1::Image& image) {
    constexpr int kSizes[] = {0, 1, 3, 3, 2, 4};
    fit_rows(image, kSizes[static_cast<unsigned>(image.encoding()) % std::size(kSizes)]);
  });
  client::for_each<v1::Tensor>(request, [](v1::Tensor& tensor) {
    double bytes = size_of(tensor.type());
    for (const std::uint64_t extent : tensor.shape()) bytes *= extent;
    fit(*tensor.mutable_buffer(), bytes);
  });
}

}  // namespace pointserve::test
