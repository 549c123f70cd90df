#pragma once

#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// A scope in which independent work may overlap on the GPU. Work on one track runs in order; work
// on different tracks is ordered only by marks. The scope ends when every track has. The CPU does
// it all in the order written, which must therefore be a valid one.
class Tracks {
 public:
  static constexpr uint32_t kSideTracks = 2;

  struct Mark {
    uint32_t event = 0;
  };

  explicit Tracks(Executor& executor) : executor_(executor) {}
  Tracks(const Tracks&) = delete;
  Tracks& operator=(const Tracks&) = delete;
  ~Tracks();

  // Stands for all the work that the current track has been given so far.
  Mark mark();
  // Holds the current track's later work until the mark's is done.
  void wait(Mark mark);

  // Puts the work that `body` issues on side track 1 or 2, after `start`.
  template <class Body>
  Mark beside(uint32_t track, Mark start, const Body& body) {
    switch_to(track);
    wait(start);
    body();
    const Mark done = mark();
    switch_to(0);
    return done;
  }

 private:
  void switch_to(uint32_t track);

  Executor& executor_;
  bool used_[kSideTracks + 1] = {};
};

}  // namespace pointserve::gpu
