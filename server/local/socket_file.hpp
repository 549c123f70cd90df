#pragma once

#include <sys/stat.h>

#include <string>

namespace pointserve::server {

// Removes the socket that a dead server left at `path`. Throws if a live one is listening there.
void remove_stale_socket(const std::string& path);

// A socket file that is made while this lives is for its owner and group alone, from the start.
class PrivateSockets {
 public:
  PrivateSockets() = default;
  PrivateSockets(const PrivateSockets&) = delete;
  PrivateSockets& operator=(const PrivateSockets&) = delete;
  ~PrivateSockets() { ::umask(previous_); }

 private:
  mode_t previous_ = ::umask(S_IXUSR | S_IXGRP | S_IRWXO);
};

}  // namespace pointserve::server
