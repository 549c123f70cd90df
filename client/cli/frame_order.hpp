#pragma once

#include <string>
#include <string_view>
#include <vector>

// The order of a sequence's files, by the counters or the stamps in their names.
namespace pointserve::cli {

// scan_2 comes before scan_10, and the stamp 17.25 before 17.5.
std::vector<std::string> in_frame_order(std::vector<std::string> files);

// Whether the names differ in nothing but their numbers.
bool are_of_one_sequence(std::string_view a, std::string_view b);

}  // namespace pointserve::cli
