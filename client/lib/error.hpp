#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace pointserve::v1 {
class FrameResult;
class Outcome;
}  // namespace pointserve::v1

namespace pointserve::client {

// gRPC's status codes, by their numbers.
enum class Code {
  kOk,
  kCancelled,
  kUnknown,
  kInvalidArgument,
  kDeadlineExceeded,
  kNotFound,
  kAlreadyExists,
  kPermissionDenied,
  kResourceExhausted,
  kFailedPrecondition,
  kAborted,
  kOutOfRange,
  kUnimplemented,
  kInternal,
  kUnavailable,
  kDataLoss,
  kUnauthenticated,
};

// As gRPC spells it, such as "NOT_FOUND".
std::string_view name_of(Code code);

// A request that failed. what() is the server's message, or says why the server was not reached.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const { return code_; }

 private:
  Code code_;
};

// Throws unless the operation or frame succeeded.
void check(const v1::Outcome& outcome);
// Throws the error of the first operation that failed.
void check(const v1::FrameResult& result);

}  // namespace pointserve::client
