#pragma once

#include <string>
#include <vector>

// The order of a sequence's files, by the counters or the stamps in their names.
namespace pointserve::cli {

// scan_2 comes before scan_10, and the stamp 17.25 before 17.5.
std::vector<std::string> in_frame_order(const std::vector<std::string>& files);

bool is_numbered(const std::string& file);

// Whether the names differ in nothing but their last number.
bool are_of_one_sequence(const std::string& a, const std::string& b);

}  // namespace pointserve::cli
