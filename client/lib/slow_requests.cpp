#include "client/lib/slow_requests.hpp"

#include "client/lib/channel.hpp"

namespace pointserve::client {

v1::ListSlowRequestsResponse slow_requests(const Client& client, std::uint32_t limit) {
  v1::ListSlowRequestsRequest request;
  request.set_limit(limit);
  v1::ListSlowRequestsResponse response;
  client.channel().call("ListSlowRequests", request, {}, response, client.timeout());
  return response;
}

}  // namespace pointserve::client
