#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace pointserve::server {

// gRPC's status codes.
enum class Code {
  kOk = 0,
  kCancelled = 1,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kInternal = 13,
  kUnavailable = 14,
  kUnauthenticated = 16,
};

// A failure as the client will see it. The message may quote the client, so it is made printable
// and kept short enough for gRPC's trailers.
class Error : public std::runtime_error {
 public:
  Error(Code code, std::string_view message);

  Code code() const { return code_; }

 private:
  Code code_;
};

inline Error invalid(std::string_view message) {
  return {Code::kInvalidArgument, message};
}

// The exception being handled, with the code that its type stands for. A failure of the device is
// thrown on, because it is not one request's alone.
Error current_error();

// Calls `work`, and puts the name of the field that it reads before the message of any failure.
template <class Work>
decltype(auto) within(std::string_view field, Work&& work) {
  try {
    return work();
  } catch (...) {
    const Error error = current_error();
    throw Error(error.code(), std::string(field) + ": " + error.what());
  }
}

// Calls `read`. A file that is damaged or unreadable is the operator's to mend, and must not count
// as a fault of the server's.
template <class Read>
auto blaming_the_file(Read read) {
  try {
    return read();
  } catch (const std::runtime_error& error) {
    throw invalid(error.what());
  }
}

}  // namespace pointserve::server
