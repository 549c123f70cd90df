#include "server/local/connection.hpp"

#include <fmt/core.h>

#include <future>

#include "pointserve/v1/local.pb.h"
#include "server/frame/convert.hpp"
#include "server/frame/submit.hpp"

namespace pointserve::server {
namespace {

// A client that sends again within this time finds the thread still awake.
constexpr std::chrono::microseconds kSpin{300};
// How often a queued frame's client is checked for life.
constexpr std::chrono::milliseconds kLifeCheck{10};
constexpr std::chrono::seconds kTimeForPass{20};
constexpr std::size_t kMaxPassBytes = 1024;

void send_error(wire::LocalSocket& socket, const Error& error) {
  v1::LocalResponse response;
  describe(error, *response.mutable_outcome());
  socket.send(wire::encode(response));
}

class Connection {
 public:
  Connection(Backend& backend, wire::LocalSocket& socket, const Caller& caller)
      : backend_(backend),
        socket_(socket),
        leases_(*backend.device, backend.leases, caller.name),
        caller_{caller.name, &leases_, caller.identity} {}

  void serve() {
    while (const std::optional<wire::Rope> message = receive()) {
      const Drain::Hold hold(backend_.drain);
      try {
        handle(*message, Clock::now());
      } catch (const std::system_error&) {
        throw;
      } catch (...) {
        send_error(socket_, backend_.on_exception());
      }
      socket_.spin_until_readable(kSpin);
    }
  }

 private:
  std::optional<wire::Rope> receive() {
    const Limit& limit = backend_.config.request_bytes;
    try {
      return socket_.receive(limit.value);
    } catch (const wire::TooLarge& error) {
      throw wire::TooLarge(fmt::format("{}; use a lease or raise {}", error.what(), limit.flag));
    }
  }

  void handle(const wire::Rope& message, Clock::time_point arrival) {
    v1::LocalRequest request;
    wire::Attachments attachments = decode_request(backend_, message, request);
    v1::LocalResponse response;
    switch (request.kind_case()) {
      case v1::LocalRequest::kLeaseBytes: {
        const Leases::Grant grant = leases_.open(request.lease_bytes());
        response.set_lease(grant.id);
        return socket_.send(wire::encode(response), grant.file.get());
      }
      case v1::LocalRequest::kEndLease:
        leases_.end(request.end_lease());
        return socket_.send(wire::encode(response));
      case v1::LocalRequest::kFrame: {
        Answer answer =
            run({std::move(*request.mutable_frame()), std::move(attachments), caller_}, arrival);
        if (answer.error) return send_error(socket_, *answer.error);
        *response.mutable_result() = std::move(answer.result);
        socket_.send(wire::encode(response, answer.parcel.attachments()));
        return answer.parcel.mark_delivered();
      }
      case v1::LocalRequest::KIND_NOT_SET:
        break;
    }
    throw invalid("the request is empty, or of a kind that this server does not know");
  }

  // Returns only when the frame is done with the leases, even if the client has gone.
  Answer run(FrameRequest request, Clock::time_point arrival) {
    const auto promise = std::make_shared<std::promise<Answer>>();
    std::future<Answer> answer = promise->get_future();
    const Submission submission =
        submit(backend_, std::move(request), arrival, kNever,
               [promise](Answer given) { promise->set_value(std::move(given)); });
    if (submission.turn) backend_.scheduler.run(*submission.turn);
    while (answer.wait_for(kLifeCheck) == std::future_status::timeout) {
      if (!socket_.peer_hung_up()) continue;
      backend_.scheduler.withdraw(submission.job, {Code::kCancelled, "the client has gone"});
    }
    return answer.get();
  }

  Backend& backend_;
  wire::LocalSocket& socket_;
  Leases leases_;
  const Caller caller_;
};

// Returns the name on the connection's first message.
std::string receive_pass(const Gate& gate, wire::LocalSocket& socket) {
  socket.set_receive_timeout(kTimeForPass);
  wire::Rope message;
  try {
    message = socket.receive(kMaxPassBytes).value_or(wire::Rope());
  } catch (const wire::TooLarge&) {  // NOLINT(bugprone-empty-catch): it is no pass, then.
  }
  socket.set_receive_timeout({});
  const wire::Bytes pass = message.join();
  std::string name =
      gate.redeem_pass({reinterpret_cast<const char*>(pass.data()), pass.size()}, Clock::now());
  socket.send(wire::encode(v1::LocalResponse()));
  return name;
}

void admit_and_serve(Backend& backend, Quota& connections, wire::LocalSocket& socket) {
  const ucred peer = socket.peer();
  if (!is_trusted(peer)) {
    throw Error(Code::kPermissionDenied,
                fmt::format("shared memory is for root, user {} and group {}, not user {} of group "
                            "{}; run as one of them, or use gRPC",
                            ::geteuid(), ::getegid(), peer.uid, peer.gid));
  }
  Caller caller{fmt::format("process {} of user {}", peer.pid, peer.uid)};
  const Quota::Charge charge = connections.charge(caller.name, {.count = 1});
  if (backend.config.access.checks_clients()) {
    caller.name = caller.identity = receive_pass(backend.gate, socket);
  }
  Connection(backend, socket, caller).serve();
}

}  // namespace

bool is_trusted(const ucred& peer) {
  return peer.uid == 0 || peer.uid == ::geteuid() || peer.gid == ::getegid();
}

void serve_connection(Backend& backend, Quota& connections, wire::LocalSocket& socket) noexcept {
  try {
    try {
      admit_and_serve(backend, connections, socket);
    } catch (const std::system_error&) {
      throw;
    } catch (...) {
      send_error(socket, backend.on_exception());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell.
  }
  socket.shutdown();
}

}  // namespace pointserve::server
