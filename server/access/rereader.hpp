#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace pointserve::server {

// Calls `read_again` every second, for as long as the thread lives, so that the files of a flag can
// be renewed without a restart. If that throws it must have changed nothing, and the log says so
// once.
std::jthread start_rereading(std::string flag, const std::vector<std::filesystem::path>& files,
                             std::function<void()> read_again);

}  // namespace pointserve::server
