#pragma once

#include <string>
#include <vector>

#include "client/lib/attachments.hpp"
#include "pointserve/v1/cloud.pb.h"

namespace pointserve::client {

// Leaves the cloud with x, y, z and the named fields, in their order and without padding, so that
// less crosses a slow link. The packed points are a new attachment, which owns them: the original
// memory is free again on return. Throws Error.
void pack_fields(v1::PointCloud& cloud, Attachments& attachments,
                 const std::vector<std::string>& names);

}  // namespace pointserve::client
