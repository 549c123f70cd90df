#pragma once

#include <string_view>

// The log, on standard error. Whatever a message holds, it stays one printable line.
namespace pointserve::server::log {

void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

}  // namespace pointserve::server::log
