#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace pointserve::fuzz {

struct Target {
  std::function<void(const std::string& input)> run;
  std::vector<std::string> seeds;
};

using Targets = std::map<std::string, Target>;

// The formats of clouds, with matrix files and tensors.
Targets cloud_targets();
// PGM, safetensors and the wire codec.
Targets other_targets();

// Nothing if the parser refuses its input in the proper way. Any other exception is a finding.
template <typename Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "it is not true that %s\n", property);
  std::abort();
}

}  // namespace pointserve::fuzz
