#pragma once

#include <filesystem>
#include <string>

#include "common/io/format.hpp"

namespace pointserve::cli {

// Writes the cloud, and warns of what the format did not keep.
void write_output(const std::filesystem::path& file, const v1::PointCloud& cloud,
                  const io::WriteOptions& options = {});

// Throws if the output is the input, and parts of that would be lost with it.
void require_nothing_lost(const std::filesystem::path& input, const std::filesystem::path& output,
                          const io::Names& left_out);

// Warns of the parts of an input that will not be in the output.
void warn_left_out(const std::filesystem::path& input, const io::Names& parts);

// A line on standard error. In a run over many files, the same text is shown only a few times.
void warn(const std::filesystem::path& file, const std::string& text);

}  // namespace pointserve::cli
