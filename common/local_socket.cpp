#include "common/local_socket.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/un.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

namespace pointserve::wire {
namespace {

// Ancillary data with room for one descriptor.
struct DescriptorControl {
  alignas(cmsghdr) char bytes[CMSG_SPACE(sizeof(int))] = {};

  void lend_to(msghdr& header) {
    header.msg_control = bytes;
    // Not the padded size, into which the kernel would fit a second descriptor.
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }
};

// Opens a socket and applies `connect` or `bind` to it.
FileDescriptor open_socket(const std::string& address, decltype(&::connect) attach) {
  sockaddr_un name{.sun_family = AF_UNIX};
  const std::string what = fmt::format("local socket {}", address);
  if (address.empty() || address.size() >= sizeof name.sun_path) {
    throw std::system_error(address.empty() ? EINVAL : ENAMETOOLONG, std::generic_category(), what);
  }
  address.copy(name.sun_path, address.size());
  if (address.front() == '@') name.sun_path[0] = '\0';

  FileDescriptor socket(check_errno(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  check_errno(attach(socket.get(), reinterpret_cast<const sockaddr*>(&name),
                     offsetof(sockaddr_un, sun_path) + address.size()),
              what.c_str());
  return socket;
}

std::size_t check_transfer(ssize_t result, const char* what) {
  if (result < 0 && errno == EAGAIN) errno = ETIMEDOUT;
  return check_errno(result, what);
}

// What is left of `pieces` after their first `count` bytes.
std::span<iovec> drop_bytes(std::span<iovec> pieces, std::size_t count) {
  while (!pieces.empty() && count >= pieces.front().iov_len) {
    count -= pieces.front().iov_len;
    pieces = pieces.subspan(1);
  }
  if (count > 0) {
    iovec& first = pieces.front();
    first = {static_cast<char*>(first.iov_base) + count, first.iov_len - count};
  }
  return pieces;
}

void set_timeout(int socket, int option, std::chrono::microseconds timeout) {
  const timeval value{timeout.count() / 1'000'000, timeout.count() % 1'000'000};
  check_errno(::setsockopt(socket, SOL_SOCKET, option, &value, sizeof value), "setsockopt");
}

bool is_ready(int socket, short events) {
  pollfd entry{.fd = socket, .events = events};
  return ::poll(&entry, 1, 0) > 0;
}

}  // namespace

LocalSocket LocalSocket::connect(const std::string& address) {
  return LocalSocket(open_socket(address, ::connect));
}

void LocalSocket::send(const Rope& message, int descriptor) {
  if (message.size() > UINT32_MAX) throw TooLarge("a local message must be smaller than 4 GiB");
  std::uint32_t length = htole32(message.size());
  std::vector<iovec> pieces{{&length, sizeof length}};
  for (Bytes piece : message.pieces()) {
    pieces.push_back({const_cast<std::byte*>(piece.data()), piece.size()});
  }

  msghdr header{};
  DescriptorControl control;
  if (descriptor >= 0) {
    control.lend_to(header);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  }
  for (std::span<iovec> left = pieces; !left.empty(); header = {}) {
    header.msg_iov = left.data();
    header.msg_iovlen = std::min<std::size_t>(left.size(), IOV_MAX);
    const ssize_t sent = TEMP_FAILURE_RETRY(::sendmsg(socket_.get(), &header, MSG_NOSIGNAL));
    left = drop_bytes(left, check_transfer(sent, "sending on the local socket"));
  }
}

std::optional<Rope> LocalSocket::receive(std::size_t max_bytes, FileDescriptor* descriptor) {
  std::uint32_t length = 0;
  if (!receive_exactly(std::as_writable_bytes(std::span(&length, 1)), descriptor)) return {};
  const std::size_t size = le32toh(length);
  if (size > max_bytes) {
    throw TooLarge(fmt::format("the message has {} bytes, and the limit is {}", size, max_bytes));
  }
  // Left uninitialised, so that a length with no bytes behind it costs no memory.
  auto storage = std::make_unique_for_overwrite<std::byte[]>(size);
  const std::span bytes(storage.get(), size);
  if (!receive_exactly(bytes, nullptr)) return {};
  return Rope(bytes, std::shared_ptr<std::byte[]>(std::move(storage)));
}

bool LocalSocket::receive_exactly(std::span<std::byte> bytes, FileDescriptor* descriptor) {
  while (!bytes.empty()) {
    iovec piece{bytes.data(), bytes.size()};
    msghdr header{.msg_iov = &piece, .msg_iovlen = 1};
    DescriptorControl control;
    if (descriptor != nullptr) control.lend_to(header);

    const ssize_t count = TEMP_FAILURE_RETRY(::recvmsg(socket_.get(), &header, MSG_CMSG_CLOEXEC));
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return false;
    bytes = bytes.subspan(check_transfer(count, "receiving on the local socket"));

    const cmsghdr* rights = CMSG_FIRSTHDR(&header);
    if (descriptor != nullptr && rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      int received = -1;
      std::memcpy(&received, CMSG_DATA(rights), sizeof received);
      *descriptor = FileDescriptor(received);
    }
  }
  return true;
}

void LocalSocket::spin_until_readable(std::chrono::nanoseconds limit) const {
  const auto end = std::chrono::steady_clock::now() + limit;
  // Yielding lets the peer run if it shares this core.
  while (std::chrono::steady_clock::now() < end && !is_ready(socket_.get(), POLLIN)) {
    std::this_thread::yield();
  }
}

void LocalSocket::set_send_timeout(std::chrono::microseconds timeout) {
  set_timeout(socket_.get(), SO_SNDTIMEO, timeout);
}

void LocalSocket::set_receive_timeout(std::chrono::microseconds timeout) {
  set_timeout(socket_.get(), SO_RCVTIMEO, timeout);
}

ucred LocalSocket::peer() const {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  check_errno(::getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size),
              "reading the peer's credentials");
  return credentials;
}

bool LocalSocket::peer_hung_up() const {
  return is_ready(socket_.get(), POLLRDHUP);
}

void LocalSocket::shutdown() {
  ::shutdown(socket_.get(), SHUT_RDWR);
}

LocalListener::LocalListener(const std::string& address) : socket_(open_socket(address, ::bind)) {
  check_errno(::listen(socket_.get(), SOMAXCONN), "listen");
}

std::optional<LocalSocket> LocalListener::accept() {
  const int connection =
      TEMP_FAILURE_RETRY(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (connection < 0 && errno == EINVAL) return {};
  return LocalSocket(FileDescriptor(check_errno(connection, "accepting on the local socket")));
}

void LocalListener::shutdown() {
  ::shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace pointserve::wire
