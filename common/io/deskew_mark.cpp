#include "common/io/deskew_mark.hpp"

#include <algorithm>

#include "common/io/conventions.hpp"

namespace pointserve::io {
namespace {

constexpr std::string_view kMark = "pointserve-deskewed";

}  // namespace

bool needs_deskew_mark(const v1::PointCloud& cloud, const Names& fields) {
  const auto is_time = [&](const Column& column) { return column.is(cloud.time().field()); };
  return cloud.time().deskewed() && std::ranges::any_of(columns_of(cloud, fields), is_time);
}

std::string deskew_mark(const v1::PointCloud& cloud, const Names& fields,
                        std::string_view comment) {
  if (!needs_deskew_mark(cloud, fields)) return {};
  const v1::PointTime& time = cloud.time();
  return fmt::format("{} {} {} {} {}\n", comment, kMark, one_word(time.field()),
                     v1::TimeUnit_Name(time.unit()), v1::TimeBase_Name(time.base()));
}

void read_deskew_mark(TextReader& text, std::optional<v1::PointTime>& time) {
  if (text.word() != kMark) return;
  const std::string field(text.word());
  v1::TimeUnit unit{};
  v1::TimeBase base{};
  if (!v1::TimeUnit_Parse(std::string(text.word()), &unit) ||
      !v1::TimeBase_Parse(std::string(text.word()), &base)) {
    text.fail("{} must be followed by the time's field, unit and base", kMark);
  }
  time.emplace().set_field(field);
  time->set_unit(unit);
  time->set_base(base);
  time->set_deskewed(true);
}

}  // namespace pointserve::io
