#include "server/backend.hpp"

#include <fmt/core.h>

#include "common/wire/protocol.hpp"
#include "gpu/runtime/error.hpp"
#include "pointserve/v1/status.pb.h"
#include "server/core/text.hpp"
#include "server/log.hpp"
#include "server/memory_budget.hpp"

namespace pointserve::server {
namespace {

Error shortage(const gpu::LimitExceeded& cause, const Config& config,
               const std::optional<gpu::GpuMemory>& memory) {
  return {Code::kResourceExhausted,
          fmt::format("{}: {}", cause.what(), explain_shortage(config, memory))};
}

std::unique_ptr<gpu::Device> open_device(const Config& config) {
  const std::string& choice = config.device;
  if (choice == "cpu") return gpu::Device::cpu();
  if (choice == "auto" && !gpu::Device::cuda_present()) {
    log::warn("no GPU was found, or this build has no CUDA, so the CPU will do the work");
    return gpu::Device::cpu();
  }
  const std::size_t colon = choice.find(':');
  try {
    return gpu::Device::cuda(colon == std::string::npos ? 0 : std::stoi(choice.substr(colon + 1)));
  } catch (const gpu::LimitExceeded& error) {
    throw shortage(error, config, std::nullopt);
  }
}

std::string local_socket_address(const std::string& choice) {
  if (choice == "off") return "";
  if (choice.empty()) return "@pointserve-" + random_token();
  // Clients learn it from the status, and have a working directory of their own.
  return choice.starts_with('@') ? choice : std::filesystem::absolute(choice).string();
}

Config fitted_to(const gpu::Device& device, Config config) {
  const std::optional<gpu::GpuMemory> memory = device.gpu_memory();
  return memory ? fit_defaults(std::move(config), *memory) : config;
}

// The pools are tried and not weighed first, since an integrated GPU's free memory leaves out the
// page cache, which the kernel would give up. `held_bytes` is what earlier ones have taken.
template <class Allocate>
auto allocate_pool(const gpu::Device& device, const Config& config, std::uint64_t held_bytes,
                   Allocate allocate) {
  try {
    return allocate();
  } catch (const gpu::LimitExceeded& error) {
    std::optional<gpu::GpuMemory> memory = device.gpu_memory();
    if (memory) memory->free_bytes += held_bytes;
    throw shortage(error, config, memory);
  }
}

std::vector<std::unique_ptr<gpu::Executor>> make_executors(gpu::Device& device,
                                                           const Config& config,
                                                           gpu::Reserve& device_reserve,
                                                           gpu::Reserve& staging_reserve) {
  const gpu::LaneMemory memory{config.lane_memory.value, config.lane_staging.value, device_reserve,
                               staging_reserve};
  return allocate_pool(device, config, 0, [&] {
    std::vector<std::unique_ptr<gpu::Executor>> executors(config.lanes.value);
    for (auto& executor : executors) executor = device.make_executor(memory);
    return executors;
  });
}

gpu::Block allocate_store(gpu::Device& device, const Config& config) {
  return allocate_pool(device, config, config.lanes.value * config.lane_memory.value, [&] {
    return device.allocate(gpu::Memory::kDevice, config.residents.total_bytes.value);
  });
}

void describe_clients(const Quota& residents, const Quota& leases, v1::StatusResponse& status) {
  std::map<std::string, v1::ClientStatus> clients;
  for (const auto& [name, held] : residents.by_client()) {
    clients[name].set_resident_clouds(held.count);
    clients[name].set_resident_bytes(held.bytes);
  }
  for (const auto& [name, held] : leases.by_client()) {
    clients[name].set_leases(held.count);
    clients[name].set_leased_bytes(held.bytes);
  }
  for (auto& [name, client] : clients) {
    client.set_client(name);
    *status.add_clients() = std::move(client);
  }
}

// Any other error is its client's to mend. A stranger must not be able to crowd out our own faults.
void log_for_operator(const Error& error) {
  static log::Throttle faults;
  static log::Throttle refusals;
  if (error.code() == Code::kInternal) faults.write(log::Level::kError, error.what());
  if (error.code() == Code::kUnauthenticated || error.code() == Code::kPermissionDenied) {
    refusals.write(log::Level::kWarning, "access was refused",
                   {{"code", code_label(error.code())}, {"error", error.what()}});
  }
}

}  // namespace

Backend::Backend(Config settings)
    : device(open_device(settings)),
      config(fitted_to(*device, std::move(settings))),
      instance_id(random_token()),
      local_socket(local_socket_address(config.local_socket)),
      device_name(device->name()),
      models(*device, config.models, std::min(config.reserve_memory.value, 2 * kGibibyte)),
      device_reserve(*device, gpu::Memory::kDevice, config.reserve_memory.value,
                     config.reserve_memory.flag),
      staging_reserve(*device, gpu::Memory::kStaging, config.reserve_staging.value,
                      config.reserve_staging.flag),
      executors(make_executors(*device, config, device_reserve, staging_reserve)),
      store(allocate_store(*device, config), config.residents, config.resident_timeout),
      leases("leases", config.leases),
      replies("unread replies", config.replies),
      scheduler(executors.size(), config.queue) {}

v1::StatusResponse Backend::status() const {
  v1::StatusResponse status;
  status.set_version(POINTSERVE_VERSION);
  status.set_device(device_name);
  status.set_instance_id(instance_id);
  status.set_uptime_seconds(Seconds(Clock::now() - started_).count());
  status.set_device_allocations(device->allocations());
  status.set_local_socket(local_socket);

  const Scheduler::Load load = scheduler.load();
  status.set_lanes(executors.size());
  status.set_busy_lanes(load.busy_lanes);
  status.set_queued_requests(load.queued);

  const auto add_pool = [&status](const char* name, std::uint64_t used, std::uint64_t capacity) {
    v1::PoolStatus& pool = *status.add_pools();
    pool.set_name(name);
    pool.set_used_bytes(used);
    pool.set_capacity_bytes(capacity);
  };
  const auto add_lane_pool = [&](const char* name, const Limit& each) {
    add_pool(name, load.busy_lanes * each.value, executors.size() * each.value);
  };
  add_lane_pool("lanes", config.lane_memory);
  add_lane_pool("lane_staging", config.lane_staging);
  add_pool("reserve", device_reserve.borrowed_bytes(), device_reserve.capacity());
  add_pool("reserve_staging", staging_reserve.borrowed_bytes(), staging_reserve.capacity());
  add_pool("resident", store.quota().total().bytes, config.residents.total_bytes.value);
  add_pool("leases", leases.total().bytes, config.leases.total_bytes.value);
  add_pool("replies", replies.total().bytes, config.replies.total_bytes.value);

  for (const auto& [name, model] : models.all()) describe(name, *model, *status.add_models());
  for (const auto& [name, map] : maps.all()) describe(name, *map, *status.add_maps());
  status.set_trackers(trackers.count());
  describe_clients(store.quota(), leases, status);
  return status;
}

void Backend::tidy() {
  store.release_idle(Clock::now());
  trackers.release_idle(Clock::now());
  scheduler.dismiss_overdue(Clock::now());
  try {
    device->check_health();
  } catch (const gpu::DeviceFailure&) {
    on_exception();
  }
}

Error Backend::on_exception() {
  try {
    Error error = current_error();
    log_for_operator(error);
    return error;
  } catch (const gpu::DeviceFailure& failure) {
    Error error(Code::kUnavailable,
                fmt::format("the device failed, so the server must stop: {}", failure.what()));
    if (!device_failed_.exchange(true)) log::error(error.what());
    scheduler.close(error);
    return {error.code(), std::string(wire::kRanAtFailure) + error.what()};
  }
}

}  // namespace pointserve::server
