#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace google::protobuf {
class Descriptor;
}

namespace pointserve::wire {

// The fields of a message type through which a Buffer can be reached.
struct Routes {
  bool is_buffer = false;
  std::vector<std::pair<std::uint32_t, const Routes*>> fields;

  // The routes of that field's type, or null if it holds no Buffer.
  const Routes* through(std::uint32_t field_number) const;
};

// Worked out once for each type.
const Routes& routes_of(const google::protobuf::Descriptor& type);

}  // namespace pointserve::wire
