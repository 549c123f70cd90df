#include "gpu/cloud/normal_columns.hpp"

#include <algorithm>

namespace pointserve::gpu {

NormalColumns NormalColumns::of(const Layout& layout) {
  for (const std::string prefix : {"normal_", "n"}) {  // As PCD and PLY files name them.
    const Field* fields[] = {layout.find(prefix + "x"), layout.find(prefix + "y"),
                             layout.find(prefix + "z")};
    const auto usable = [](const Field* field) {
      return field != nullptr && is_floating(field->type);
    };
    if (std::ranges::all_of(fields, usable)) {
      return {true, fields[0]->column(), fields[1]->column(), fields[2]->column()};
    }
  }
  return {};
}

}  // namespace pointserve::gpu
