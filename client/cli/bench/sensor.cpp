#include "client/cli/bench/sensor.hpp"

#include <utility>

#include "client/lib/pack_fields.hpp"
#include "client/lib/parts.hpp"

namespace pointserve::cli::bench {
namespace {

using client::Clock;

// Deep enough that an open loop queues in the server, as it would with as many separate requests.
constexpr std::size_t kStreamWindow = 4;

void pack(Job& job, const std::vector<std::string>& fields) {
  if (fields.empty()) return;
  client::for_each<v1::PointCloud>(job.frame, [&](v1::PointCloud& cloud) {
    if (!cloud.buffer().has_handle() && !cloud.has_depth())
      client::pack_fields(cloud, job.attachments, fields);
  });
}

// The room in a lease that the message's buffers need.
std::size_t room_for(google::protobuf::Message& message, const client::Attachments& attachments) {
  std::size_t room = client::Lease::kAlignment;
  client::for_each<v1::Buffer>(message, [&](const v1::Buffer& buffer) {
    if (buffer.has_handle()) return;
    room += client::bytes_of(buffer, attachments).size() + client::Lease::kAlignment;
  });
  return room;
}

}  // namespace

Sensor::Sensor(const client::Client& server, Job job, const Options& options)
    : options_(options), client_(server.another()), job_(std::move(job)) {
  if (!job_.sequel.empty()) {
    const v1::Tracker& id = tracker_.emplace(client_).id();
    const auto name = [&id](v1::Tracker& tracker) { tracker = id; };
    client::for_each<v1::Tracker>(job_.frame, name);
    for (Job& later : job_.sequel) client::for_each<v1::Tracker>(later.frame, name);
    start_tracker();
  }
  if (options.resident) make_resident(job_);
  if (options.transport == Transport::kSharedMemory) lease_memory();
  if (options.transport == Transport::kStream) {
    stream_.emplace(
        client_, [this](const v1::StreamResponse& reply) { on_stream_reply(reply); },
        client::StreamOptions{.window = kStreamWindow});
  }
}

void Sensor::make_resident(Job& job) {
  pack(job, options_.fields);
  client::for_each<v1::PointCloud>(job.frame, [&](v1::PointCloud& cloud) {
    cloud = resident_.emplace_back(client::ResidentCloud::upload(client_, cloud, job.attachments))
                .cloud();
  });
  client::for_each<v1::Delivery>(
      job.frame, [](v1::Delivery& delivery) { delivery.set_mode(v1::DELIVERY_MODE_NONE); });
  for (Job& later : job.sequel) make_resident(later);
}

void Sensor::start_tracker() {
  client::check(client_.run(job_.frame, job_.attachments));
  next_in_sequel_ = 0;
}

void Sensor::lease_memory() {
  v1::FrameResult trial = client_.run(job_.frame, job_.attachments);
  std::size_t room =
      room_for(job_.frame, job_.attachments) + room_for(trial, {}) * job_.frame.operations_size();
  // With room to spare, as the server spaces an operation's arrays by what they might have held.
  for (Job& later : job_.sequel) room = std::max(room, room_for(later.frame, later.attachments));
  lease_ = shared_memory_.emplace(client_).lease(2 * room);
  if (stays_staged()) {
    pack(job_, options_.fields);
    job_.frame = lease_->stage(job_.frame, job_.attachments);
  }
}

Job Sensor::next_request() const {
  Job request = tracker_ ? job_.sequel[next_in_sequel_] : job_;
  if (stays_staged()) return request;
  pack(request, options_.fields);
  if (lease_) request.frame = lease_->stage(std::move(request.frame), request.attachments);
  return request;
}

void Sensor::send(Clock::time_point due) {
  send_next(due);
  if (tracker_ && ++next_in_sequel_ == job_.sequel.size()) {
    wait_for_replies();
    start_tracker();
  }
}

void Sensor::send_next(Clock::time_point due) {
  Job request = next_request();
  if (stream_) {
    {
      const std::lock_guard lock(due_mutex_);
      due_on_stream_.push_back(due);
    }
    stream_->send(std::move(request.frame), std::move(request.attachments));
    return;
  }
  record(due, [&] {
    return shared_memory_ ? shared_memory_->run(std::move(request.frame))
                          : client_.run(std::move(request.frame), request.attachments);
  });
}

void Sensor::on_stream_reply(const v1::StreamResponse& reply) {
  std::unique_lock lock(due_mutex_);
  const Clock::time_point due = due_on_stream_.front();
  due_on_stream_.pop_front();
  lock.unlock();
  record(due, [&]() -> const v1::FrameResult& {
    client::check(reply.error());
    return reply.result();
  });
}

template <class GetResult>
void Sensor::record(Clock::time_point due, GetResult get_result) {
  try {
    const v1::FrameResult& result = get_result();
    const std::chrono::duration<double, std::milli> round_trip = Clock::now() - due;
    client::check(result);
    const v1::Timing& timing = result.execution().timing();
    measurements_.samples.push_back({round_trip.count(), timing.server_ms(), timing.compute_ms(),
                                     timing.gather_ms(), timing.queue_ms(), timing.upload_ms()});
  } catch (const client::Error& error) {
    measurements_.add({.errors = 1, .first_error = error.what()});
  }
  ++answered_;
}

void Sensor::wait_for_replies() {
  if (stream_) stream_->flush();
}

Measurements Sensor::take_measurements() {
  answered_ = 0;
  return std::exchange(measurements_, {});
}

}  // namespace pointserve::cli::bench
