#pragma once

#include <filesystem>

namespace pointserve::cli {

// For an output of poses or rows of CSV. Throws if it has the name of a cloud or a picture, as when
// `-o scans/*.pcd` takes the first scan for the output.
void require_text_name(const std::filesystem::path& output);

}  // namespace pointserve::cli
