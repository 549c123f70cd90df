#pragma once

#include <string>

#include "client/lib/client.hpp"

namespace pointserve::client {

// A cloud that stays on the server's device, with its search structures, until this object goes.
// The server also drops it after an idle time or a restart; using it then fails with kNotFound.
class ResidentCloud {
 public:
  static ResidentCloud upload(const Client& client, const v1::PointCloud& cloud,
                              const Attachments& attachments = {});

  // Takes over a handle from a reply.
  ResidentCloud(const Client& client, std::string handle);
  ResidentCloud(ResidentCloud&& other) noexcept;
  ResidentCloud& operator=(ResidentCloud other) noexcept;
  ~ResidentCloud();

  const std::string& handle() const { return handle_; }
  // Stands for it in a request, on any transport.
  v1::PointCloud cloud() const;

 private:
  Client client_;
  std::string handle_;
};

}  // namespace pointserve::client
