#pragma once

#include "pointserve/v1/tensor.pb.h"
#include "server/frame/inputs.hpp"
#include "server/frame/parcel.hpp"

namespace pointserve::server {

// Items on the device whose number is known only once the executor has finished.
struct DeviceArray {
  const void* items;
  gpu::Count count;
  std::size_t item_bytes;
};

// Takes an operation's arrays where its Delivery says: nowhere, inline or to shared memory.
class Outlet {
 public:
  Outlet(const v1::Delivery& delivery, const Caller& caller);

  // Where the first array will go; empty unless that is shared memory.
  std::span<std::byte> destination() const { return region_.device; }

  // Replaces any arrays sent before.
  void send(gpu::Executor& executor, const std::vector<DeviceArray>& arrays);

  // After finish(). In a shared region the arrays are first spaced by their capacities. If that
  // left one out, this sends them again packed and returns true, or throws if they cannot fit.
  bool send_again_if_needed(gpu::Executor& executor);

  // Makes `buffer` refer to the array with this index.
  void describe(const gpu::Executor& executor, std::size_t index, v1::Buffer& buffer,
                Parcel& parcel) const;
  // The same for a tensor of one dimension, with its type and shape.
  void describe_list(const gpu::Executor& executor, std::size_t index, v1::ScalarType type,
                     v1::Tensor& tensor, Parcel& parcel) const;

 private:
  struct Placed {
    DeviceArray array;
    std::span<const std::byte> room;

    std::size_t bytes(const gpu::Executor& executor) const;
  };

  const v1::Delivery& delivery_;
  SharedBytes region_;
  std::vector<DeviceArray> arrays_;
  std::vector<Placed> placed_;
};

// For an output that is computed only if it is asked for.
inline bool is_wanted(const v1::Delivery& delivery) {
  return delivery.mode() != v1::DELIVERY_MODE_UNSPECIFIED &&
         delivery.mode() != v1::DELIVERY_MODE_NONE;
}

// The shared regions that a frame's outputs go to.
class OutputRegions {
 public:
  // For a delivery that an outlet has checked. Throws if it overlaps an earlier one.
  void claim(const v1::Delivery& delivery);

 private:
  std::vector<const v1::SharedRegion*> claimed_;
};

// An outlet for a cloud, which can also stay on the device.
class CloudOutlet {
 public:
  CloudOutlet(const v1::Delivery& delivery, const Caller& caller, ResidentStore& store);

  std::span<std::byte> destination() const {
    return outlet_ ? outlet_->destination() : std::span<std::byte>();
  }
  void send(gpu::Executor& executor, const gpu::Cloud& cloud, const CloudHeader& header);
  // After finish().
  void describe(const gpu::Executor& executor, v1::PointCloud& message, Parcel& parcel);

 private:
  const Caller& caller_;
  ResidentStore& store_;
  std::optional<Outlet> outlet_;  // Unless the cloud is to be resident.
  std::optional<Storage> storage_;
  FrameCloud sent_;
};

}  // namespace pointserve::server
