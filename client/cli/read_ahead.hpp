#pragma once

#include <functional>
#include <future>

namespace pointserve::cli {

// Reads each of a series of files on another thread, while the caller works on the one before.
template <typename Item>
class ReadAhead {
 public:
  ReadAhead(size_t count, std::function<Item(size_t)> read)
      : count_(count), read_(std::move(read)) {
    start();
  }

  // Throws what reading it threw; the next call still gets the next item.
  Item next() {
    std::future<Item> current = std::move(ahead_);
    current.wait();
    start();
    return current.get();
  }

 private:
  void start() {
    if (started_ < count_) ahead_ = std::async(std::launch::async, read_, started_++);
  }

  size_t count_;
  std::function<Item(size_t)> read_;
  size_t started_ = 0;
  std::future<Item> ahead_;
};

}  // namespace pointserve::cli
