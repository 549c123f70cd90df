#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The numbers of flags and of the config file. CLI11's own checks pass NaN, read 010 as 8, wrap
// negative numbers around, and take no fraction of a unit. These throw what the text must be.
namespace pointserve::server {

double read_number(std::string_view text, double lowest, double highest);
std::uint64_t read_count(std::string_view text, std::uint64_t lowest, std::uint64_t highest);
// Bytes, or a number with a unit: 1.5GiB, 512Mi, 3MB.
std::uint64_t read_size(std::string_view text, std::uint64_t highest);

// In the largest binary unit that divides it.
std::string show_size(std::uint64_t bytes);

}  // namespace pointserve::server
