#include "server/core/serial_worker.hpp"

#include "server/core/error.hpp"

namespace pointserve::server {

void SerialWorker::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (tasks_.size() == kMaxWaiting) {
    throw Error(
        Code::kResourceExhausted,
        std::to_string(kMaxWaiting) + " such calls are already waiting their turn; try again");
  }
  tasks_.push_back(std::move(task));
  posted_.notify_one();
}

void SerialWorker::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace pointserve::server
