#pragma once

namespace pointserve::v1 {
class Operation;
class OperationResult;
}  // namespace pointserve::v1

// How a plain call, such as Filter, differs from a frame. Warm-ups do the same, so as to launch
// what those calls will.
namespace pointserve::server {

// Sends the operation's main output inline, unless its delivery says otherwise. It must have a
// kind.
void deliver_inline_by_default(v1::Operation& operation);

void throw_if_failed(const v1::OperationResult& result);

}  // namespace pointserve::server
