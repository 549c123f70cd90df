#include "client/lib/error.hpp"

#include <array>

#include "pointserve/v1/frame.pb.h"

namespace pointserve::client {

std::string_view name_of(Code code) {
  static constexpr std::array kNames = {"OK",
                                        "CANCELLED",
                                        "UNKNOWN",
                                        "INVALID_ARGUMENT",
                                        "DEADLINE_EXCEEDED",
                                        "NOT_FOUND",
                                        "ALREADY_EXISTS",
                                        "PERMISSION_DENIED",
                                        "RESOURCE_EXHAUSTED",
                                        "FAILED_PRECONDITION",
                                        "ABORTED",
                                        "OUT_OF_RANGE",
                                        "UNIMPLEMENTED",
                                        "INTERNAL",
                                        "UNAVAILABLE",
                                        "DATA_LOSS",
                                        "UNAUTHENTICATED"};
  const auto index = static_cast<std::size_t>(code);
  return index < kNames.size() ? kNames[index] : "UNKNOWN";
}

void check(const v1::Outcome& outcome) {
  if (outcome.code() != 0) throw Error(static_cast<Code>(outcome.code()), outcome.message());
}

void check(const v1::FrameResult& result) {
  for (const v1::OperationResult& operation : result.results()) check(operation.outcome());
}

}  // namespace pointserve::client
