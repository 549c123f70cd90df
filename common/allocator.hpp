#pragma once

namespace pointserve {

// Makes malloc keep freed blocks of a scan's size instead of returning them to the kernel, so that
// the next request does not page-fault through its buffers. It changes the whole process: call it
// from a program's own code, never from a library.
void keep_freed_memory();

}  // namespace pointserve
