#include "client/cli/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <nlohmann/json.hpp>

namespace pointserve::cli {
namespace {

using Row = std::vector<std::string>;

// Of a list of objects, such as clusters, on one line.
constexpr size_t kMostListed = 5;

// Of a pose or a plane, which multiplies UTM's millions of metres and must still give millimetres.
constexpr int kDecimals = 10;

// Of use to programs, and clutter to a reader.
constexpr std::array<std::string_view, 6> kJsonOnly{"information", "instance_id", "request_id",
                                                    "gather_ms",   "queue_ms",    "upload_ms"};

bool is_shown(const std::string& key) {
  return std::ranges::count(kJsonOnly, key) == 0;
}

std::string label(std::string key) {
  for (const std::string_view unit : {"_bytes", "_seconds"}) {
    if (key.ends_with(unit)) key.resize(key.size() - unit.size());
  }
  if (!key.starts_with("T_")) std::ranges::replace(key, '_', ' ');
  return key;
}

std::string to_size(double bytes) {
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (bytes < 1024) return fmt::format("{:.4g} {}", bytes, unit);
    bytes /= 1024;
  }
  return fmt::format("{:.4g} TiB", bytes);
}

std::string to_decimals(const Report& number) {
  const double scale = std::pow(10, kDecimals);
  const double rounded = std::round(number.get<double>() * scale) / scale + 0.0;  // never -0
  return fmt::format("{:.{}f}", rounded, kDecimals);
}

// The key gives a number its unit.
std::string to_line(const Report& value, const std::string& name = "") {
  if (value.is_number() && name.ends_with("_bytes")) return to_size(value.get<double>());
  if (value.is_number() && name.ends_with("_seconds")) {
    return fmt::format("{:.1f} s", value.get<double>());
  }
  if (value.is_number() && name == "coefficients") return to_decimals(value);
  if (value.is_string()) return printable(value.get<std::string>());
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_float()) {
    const double number = value.get<double>();
    return std::abs(number) < 100 ? fmt::format("{:.6g}", number) : fmt::format("{:.3f}", number);
  }
  if (value.empty()) return "none";
  if (value.is_primitive()) return value.dump();

  Row parts;
  for (const auto& [key, item] : value.items()) {
    if (!is_shown(key)) continue;
    if (item.is_object() && value.is_array()) {  // Each is known by its first value.
      if (parts.size() == kMostListed) {
        parts.push_back(fmt::format("and {} more", value.size() - kMostListed));
        break;
      }
      if (item.empty()) continue;
      parts.push_back((parts.empty() ? "of " + label(item.begin().key()) + " " : "") +
                      to_line(item.front()));
      continue;
    }
    if (key.ends_with("_ms") && item.is_number()) {
      const std::string clock = label(key.substr(0, key.size() - 3));
      parts.push_back(fmt::format("{} {:.3f} ms", clock, item.get<double>()));
    } else {
      parts.push_back(value.is_object() ? label(key) + " " + to_line(item, key)
                                        : to_line(item, name));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

// Lines whose columns are aligned.
Row align(const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  Row lines;
  for (const Row& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}", row[i], widths[i] + 2);
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

bool is_table(const Report& value) {
  return value.is_array() && !value.empty() && value.front().is_structured();
}

// Lined up at the decimal point.
Row to_matrix(const Report& matrix) {
  std::vector<size_t> widths;
  for (const Report& row : matrix) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], to_decimals(row[i]).size());
  }
  std::vector<Row> rows;
  for (const Report& row : matrix) {
    Row& cells = rows.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      cells.push_back(fmt::format("{:>{}}", to_decimals(row[i]), widths[i]));
    }
  }
  return align(rows);
}

// Objects give a heading of all their keys, and each has its values under them. An object within
// one is too wide for a cell, and gets a line below.
Row to_table(const Report& list) {
  if (list.front().is_array()) return to_matrix(list);
  Row keys;
  std::vector<Row> rows(1);
  std::vector<Row> details(1);
  for (const Report& element : list) {
    Row& row = rows.emplace_back();
    Row& below = details.emplace_back();
    for (const auto& [key, item] : element.items()) {
      if (item.is_object()) below.push_back(fmt::format("  {}: {}", label(key), to_line(item)));
      if (item.is_object() || is_table(item)) continue;
      const size_t column = std::ranges::find(keys, key) - keys.begin();
      if (column == keys.size()) keys.push_back(key);
      row.resize(keys.size());
      row[column] = to_line(item, key);
    }
  }
  std::ranges::transform(keys, std::back_inserter(rows.front()), label);
  const Row aligned = align(rows);
  Row lines;
  for (size_t i = 0; i < aligned.size(); ++i) {
    lines.push_back(aligned[i]);
    lines.insert(lines.end(), details[i].begin(), details[i].end());
  }
  return lines;
}

}  // namespace

std::string to_text(const Report& report) {
  std::vector<Row> rows;
  for (const auto& [key, value] : report.items()) {
    if (!is_shown(key)) continue;
    std::string heading = label(key);
    for (const std::string& line : is_table(value) ? to_table(value) : Row{to_line(value, key)}) {
      rows.push_back({std::exchange(heading, ""), line});
    }
  }
  return fmt::format("{}", fmt::join(align(rows), "\n"));
}

void print(const Report& report, bool json) {
  std::cout << (json ? report.dump(-1, ' ', false, Report::error_handler_t::replace)
                     : to_text(report))
            << '\n';
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

}  // namespace pointserve::cli
