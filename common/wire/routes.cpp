#include "common/wire/routes.hpp"

#include <google/protobuf/descriptor.h>

#include <mutex>
#include <set>
#include <unordered_map>

#include "pointserve/v1/buffer.pb.h"

namespace pointserve::wire {
namespace {

using google::protobuf::Descriptor;
using RouteTable = std::unordered_map<const Descriptor*, Routes>;

bool reaches_buffer(const Descriptor* type, std::set<const Descriptor*>& seen) {
  if (type == v1::Buffer::descriptor()) return true;
  if (type == nullptr || !seen.insert(type).second) return false;
  for (int i = 0; i < type->field_count(); ++i) {
    if (reaches_buffer(type->field(i)->message_type(), seen)) return true;
  }
  return false;
}

const Routes& find_or_add(const Descriptor& type, RouteTable& table) {
  const auto [entry, added] = table.try_emplace(&type);
  Routes& routes = entry->second;
  if (!added) return routes;

  routes.is_buffer = &type == v1::Buffer::descriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const auto& field = *type.field(i);
    if (std::set<const Descriptor*> seen; reaches_buffer(field.message_type(), seen)) {
      routes.fields.emplace_back(field.number(), &find_or_add(*field.message_type(), table));
    }
  }
  return routes;
}

}  // namespace

const Routes* Routes::through(std::uint32_t field_number) const {
  for (const auto& [number, routes] : fields) {
    if (number == field_number) return routes;
  }
  return nullptr;
}

const Routes& routes_of(const Descriptor& type) {
  static std::mutex mutex;
  static auto& table = *new RouteTable;  // Never destroyed: threads may outlive main.
  const std::lock_guard lock(mutex);
  return find_or_add(type, table);
}

}  // namespace pointserve::wire
