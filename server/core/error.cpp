#include "server/core/error.hpp"

#include <new>

#include "common/wire/error.hpp"
#include "gpu/runtime/error.hpp"
#include "server/core/text.hpp"

namespace pointserve::server {
namespace {

// Clients take 8 KiB of trailers, in which a byte may be encoded as three.
constexpr std::size_t kMaxMessageBytes = 2000;

}  // namespace

Error::Error(Code code, std::string_view message)
    : std::runtime_error(printable(message, kMaxMessageBytes)), code_(code) {}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const gpu::DeviceFailure&) {
    throw;
  } catch (const gpu::InvalidArgument& error) {
    return invalid(error.what());
  } catch (const gpu::LimitExceeded& error) {
    return {Code::kResourceExhausted, error.what()};
  } catch (const wire::TooLarge& error) {
    return {Code::kResourceExhausted, error.what()};
  } catch (const wire::Error& error) {
    return invalid(error.what());
  } catch (const std::bad_alloc&) {
    return {Code::kResourceExhausted, "the server's machine is out of memory"};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  }
}

}  // namespace pointserve::server
