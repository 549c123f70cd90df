#include "client/plot/points.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::plot {
namespace {

using Meaning = Points::Meaning;
using Reader = std::function<double(size_t)>;

const v1::PointField* field_named(const v1::PointCloud& cloud, std::string_view name) {
  for (const v1::PointField& field : cloud.fields()) {
    if (io::lower_case(field.name()) == name) return &field;
  }
  return nullptr;
}

// PCL packs a colour into four bytes, and PLY and LAS give each channel a field. Empty if neither.
Reader colour_reader(const v1::PointCloud& cloud, const io::CloudView& view) {
  for (const char* name : {"rgb", "rgba"}) {
    const v1::PointField* packed = field_named(cloud, name);
    if (packed == nullptr || io::field_bytes(*packed) != sizeof(uint32_t)) continue;
    return [&view, packed](size_t i) {
      return io::load<uint32_t>(view.point(i) + packed->offset()) & 0xffffff;
    };
  }
  const std::array channels{field_named(cloud, "red"), field_named(cloud, "green"),
                            field_named(cloud, "blue")};
  if (std::ranges::count(channels, nullptr) > 0) return {};
  double most = 0;
  for (size_t i = 0; i < view.size(); ++i) {
    for (const v1::PointField* channel : channels) most = std::fmax(most, view.value(i, *channel));
  }
  const double white = most <= 1 ? 1 : most <= 255 ? 255 : 65535;
  return [&view, channels, white](size_t i) {
    double colour = 0;
    for (const v1::PointField* channel : channels) {
      const double share = std::fmin(std::fmax(view.value(i, *channel) / white, 0), 1);
      colour = 256 * colour + std::round(255 * share);
    }
    return colour;
  };
}

// Sets what the points' values mean. Empty if they are coloured by height.
Reader choose_values(const v1::PointCloud& cloud, const io::CloudView& view, std::string name,
                     Points& points) {
  if (name.empty() && field_named(cloud, "label") != nullptr) name = "label";
  if (name.empty() || name == "rgb" || name == "rgba") {
    Reader colours = colour_reader(cloud, view);
    if (colours) points.meaning = Meaning::kColour;
    if (colours || name.empty()) return colours;
  }
  if (name == "z") return {};
  const v1::PointField& field = io::find_field(cloud, name);
  const bool is_category = name == "label" || name == "classification" || name == "sensor_id";
  points.meaning = is_category ? Meaning::kCategory : Meaning::kMeasurement;
  points.field = field.name();
  if (name == "x" || name == "y") {
    return [&view, axis = name[0] - 'x'](size_t i) { return view.position(i)[axis]; };
  }
  return [&view, &field](size_t i) { return view.value(i, field); };
}

Points unproject(const v1::PointCloud& image) {
  const v1::DepthCamera& camera = image.depth();
  const size_t pixel_bytes = io::scalar_size(camera.type());
  const bool is_whole = camera.type() == v1::SCALAR_TYPE_UINT16;
  const double scale = camera.has_scale() ? camera.scale() : is_whole ? 1000 : 1;
  const std::string& pixels = image.buffer().data();
  io::require_room(pixels.size(), io::point_count(image), pixel_bytes);

  Points points{.from_camera = true};
  for (size_t i = 0; i < io::point_count(image); ++i) {
    const double value = io::load_as_double(camera.type(), &pixels[i * pixel_bytes]);
    if (!(value > 0) || (is_whole && value == UINT16_MAX)) continue;
    const size_t row = i / image.width();
    const double z = value / scale;
    const double x = (static_cast<double>(i % image.width()) - camera.cx()) / camera.fx() * z;
    const double y = (static_cast<double>(row) - camera.cy()) / camera.fy() * z;
    if (std::isfinite(x + y + z)) points.positions.push_back({x, y, z});
  }
  return points;
}

}  // namespace

Points read_points(const v1::PointCloud& cloud, const std::string& field) {
  const std::string name = io::lower_case(field);
  if (cloud.has_depth()) {
    if (!name.empty() && name != "z") io::fail("a depth image can be coloured only by z");
    return unproject(cloud);
  }
  const io::CloudView view(cloud);
  Points points;
  const Reader value_of = choose_values(cloud, view, name, points);
  points.positions.reserve(view.size());
  for (size_t i = 0; i < view.size(); ++i) {
    const Position position = view.position(i);
    if (!std::isfinite(position[0] + position[1] + position[2])) continue;
    points.positions.push_back(position);
    if (value_of) points.values.push_back(value_of(i));
  }
  // Many files have a colour field that was never filled in.
  const bool blank =
      std::ranges::adjacent_find(points.values, std::not_equal_to()) == points.values.end();
  if (name.empty() && points.meaning == Meaning::kColour && blank) {
    return {.positions = std::move(points.positions)};
  }
  return points;
}

Position transformed(const v1::Pose& pose, const Position& position) {
  if (pose.matrix().empty()) return position;
  Position moved{};
  for (int row = 0; row < 3; ++row) {
    moved[row] = pose.matrix().at(4 * row + 3);
    for (int column = 0; column < 3; ++column) {
      moved[row] += pose.matrix(4 * row + column) * position[column];
    }
  }
  return moved;
}

Points transformed(const v1::Pose& pose, Points points) {
  for (Position& position : points.positions) position = transformed(pose, position);
  return points;
}

std::vector<Position> thinned(const std::vector<Position>& positions, size_t most) {
  if (positions.size() <= most) return positions;
  std::vector<Position> kept(most);
  for (size_t i = 0; i < most; ++i) {
    // A fixed step could keep to a few of a lidar's beams, so each strays by a varying amount.
    const size_t step = positions.size() / most;
    kept[i] = positions[i * positions.size() / most + i * 7919 % step];
  }
  return kept;
}

}  // namespace pointserve::plot
