#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace pointserve::wire {

using Bytes = std::span<const std::byte>;

// A sequence of bytes that lies in several pieces of memory. Copying a rope copies no bytes.
class Rope {
 public:
  Rope() = default;
  // The memory stays valid for as long as `owner` lives. Without an owner that is the caller's job.
  explicit Rope(Bytes bytes, std::shared_ptr<const void> owner = nullptr);
  // Takes the string over.
  explicit Rope(std::string bytes);

  void append(Bytes piece);
  void set_owner(std::shared_ptr<const void> owner) { owner_ = std::move(owner); }

  std::size_t size() const { return size_; }
  // None is empty.
  const std::vector<Bytes>& pieces() const { return pieces_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  // The bytes in [begin, end), with the same owner.
  Rope part(std::size_t begin, std::size_t end) const;

  // Writes size() bytes.
  void copy_to(void* destination) const;
  std::string to_string() const;
  // The bytes in one piece. A rope of several is first replaced by a copy.
  Bytes join();

 private:
  std::vector<Bytes> pieces_;
  std::size_t size_ = 0;
  std::shared_ptr<const void> owner_;
};

}  // namespace pointserve::wire
