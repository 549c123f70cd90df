#include "server/frame/outlet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/frame/convert.hpp"
#include "server/frame/enums.hpp"

namespace pointserve::server {
namespace {

// Arrays that share a region start at multiples of this from its start.
constexpr std::size_t kArrayAlignment = 64;

std::size_t capacity_bytes(const DeviceArray& array) {
  return array.count.capacity() * array.item_bytes;
}

Error too_small(std::size_t needed, std::size_t room) {
  return {Code::kResourceExhausted,
          fmt::format("the output needs {} bytes, but its shared region has {}; give a larger one",
                      needed, room)};
}

}  // namespace

std::size_t Outlet::Placed::bytes(const gpu::Executor& executor) const {
  return executor.read(array.count) * array.item_bytes;
}

Outlet::Outlet(const v1::Delivery& delivery, const Caller& caller) : delivery_(delivery) {
  if (known("mode", delivery.mode()) == v1::DELIVERY_MODE_RESIDENT) {
    throw invalid("only a cloud can be resident; choose another mode");
  }
  if (delivery.mode() == v1::DELIVERY_MODE_SHARED) region_ = caller.resolve(delivery.region());
}

void Outlet::send(gpu::Executor& executor, const std::vector<DeviceArray>& arrays) {
  const bool shared = delivery_.mode() == v1::DELIVERY_MODE_SHARED;
  placed_.clear();
  arrays_ = arrays;
  if (!shared && delivery_.mode() != v1::DELIVERY_MODE_INLINE) return;

  std::span<std::byte> rest = region_.device;
  for (const DeviceArray& array : arrays) {
    if (!shared) {
      placed_.push_back({array, executor.download(array.items, array.count, array.item_bytes)});
      continue;
    }
    const std::size_t bytes = capacity_bytes(array);
    const std::span<std::byte> room = rest.first(std::min(bytes, rest.size()));
    rest = rest.subspan(std::min(gpu::round_up(bytes, kArrayAlignment), rest.size()));
    executor.copy_out(array.items, array.count, array.item_bytes, room);
    placed_.push_back({array, room});
  }
}

bool Outlet::send_again_if_needed(gpu::Executor& executor) {
  const auto fits = [&](const Placed& p) { return p.bytes(executor) <= p.room.size(); };
  if (std::ranges::all_of(placed_, fits)) return false;

  std::vector<DeviceArray> packed;
  std::size_t needed = 0;
  for (const Placed& placed : placed_) {
    packed.push_back(placed.array);
    packed.back().count = gpu::Count(executor.read(placed.array.count));
    needed = gpu::round_up(needed, kArrayAlignment) + placed.bytes(executor);
  }
  if (needed > region_.device.size()) throw too_small(needed, region_.device.size());
  send(executor, packed);
  return true;
}

void Outlet::describe(const gpu::Executor& executor, std::size_t index, v1::Buffer& buffer,
                      Parcel& parcel) const {
  if (placed_.empty()) return;
  const Placed& placed = placed_[index];
  const std::size_t bytes = placed.bytes(executor);
  if (bytes > placed.room.size()) throw too_small(bytes, placed.room.size());

  if (delivery_.mode() == v1::DELIVERY_MODE_INLINE) {
    buffer.set_attachment(parcel.attach(placed.room.first(bytes)));
  } else {
    v1::SharedRegion& region = *buffer.mutable_shared();
    region.set_lease(delivery_.region().lease());
    region.set_offset(delivery_.region().offset() + (placed.room.data() - region_.device.data()));
    region.set_size(bytes);
  }
}

void Outlet::describe_list(const gpu::Executor& executor, std::size_t index, v1::ScalarType type,
                           v1::Tensor& tensor, Parcel& parcel) const {
  tensor.set_type(type);
  tensor.add_shape(executor.read(arrays_[index].count));
  describe(executor, index, *tensor.mutable_buffer(), parcel);
}

void OutputRegions::claim(const v1::Delivery& delivery) {
  if (delivery.mode() != v1::DELIVERY_MODE_SHARED) return;
  const v1::SharedRegion& own = delivery.region();
  for (const v1::SharedRegion* other : claimed_) {
    if (own.lease() == other->lease() && own.offset() < other->offset() + other->size() &&
        other->offset() < own.offset() + own.size()) {
      throw invalid("two outputs' shared regions overlap; give each its own");
    }
  }
  claimed_.push_back(&own);
}

CloudOutlet::CloudOutlet(const v1::Delivery& delivery, const Caller& caller, ResidentStore& store)
    : caller_(caller), store_(store) {
  if (delivery.mode() != v1::DELIVERY_MODE_RESIDENT) outlet_.emplace(delivery, caller);
}

void CloudOutlet::send(gpu::Executor& executor, const gpu::Cloud& cloud,
                       const CloudHeader& header) {
  sent_ = {cloud, header};
  if (outlet_) {
    outlet_->send(executor, {{cloud.data, cloud.size, cloud.layout.stride()}});
  } else {
    storage_.emplace(store_.allot(caller_.name, cloud.capacity_bytes()));
    gpu::copy_out(executor, cloud, storage_->part.bytes());
  }
}

void CloudOutlet::describe(const gpu::Executor& executor, v1::PointCloud& message, Parcel& parcel) {
  const gpu::Cloud cloud = sent_.get().settled(executor);
  server::describe(cloud, sent_.header, message);
  if (outlet_) {
    outlet_->describe(executor, 0, *message.mutable_buffer(), parcel);
  } else {
    message.mutable_buffer()->set_handle(
        parcel.publish(std::make_shared<Resident>(cloud, sent_.header, *std::move(storage_))));
  }
}

}  // namespace pointserve::server
