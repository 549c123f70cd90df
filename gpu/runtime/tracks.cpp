#include "gpu/runtime/tracks.hpp"

#include "gpu/runtime/program.hpp"

namespace pointserve::gpu {

Tracks::~Tracks() {
  for (uint32_t track = 1; track <= kSideTracks; ++track) {
    if (!used_[track]) continue;
    switch_to(track);
    const Mark done = mark();
    switch_to(0);
    wait(done);
  }
  executor_.arena_.lift_fence();
}

Tracks::Mark Tracks::mark() {
  Program* program = executor_.program();
  return {program != nullptr ? program->mark() : 0};
}

void Tracks::wait(Mark mark) {
  if (Program* program = executor_.program()) program->wait(mark.event);
}

void Tracks::switch_to(uint32_t track) {
  used_[track] = true;
  executor_.arena_.fence();  // One track's scratch must not become another's.
  if (Program* program = executor_.program()) program->switch_to(track);
}

}  // namespace pointserve::gpu
