#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pointserve {

// The name that `word` is most likely a slip for, or the start of. The first of equals wins.
std::optional<std::string> nearest_name(const std::string& word,
                                        const std::vector<std::string>& names);

}  // namespace pointserve
