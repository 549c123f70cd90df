#include "gpu/cloud/normal_columns.hpp"

#include "gpu/cloud/field_names.hpp"

namespace pointserve::gpu {

NormalColumns NormalColumns::of(const Layout& layout) {
  const std::optional<Parts> normal = find_normal(layout);
  if (!normal) return {};
  const auto& [x, y, z] = *normal;
  return {true, x->column(), y->column(), z->column()};
}

}  // namespace pointserve::gpu
