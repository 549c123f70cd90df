#pragma once

// Compiles a function, with all that it calls, a second time for AVX2, which is chosen at run time
// where there is any. The thread sanitizer starts too late for that choice.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define POINTSERVE_VECTORISED __attribute__((flatten, target_clones("avx2", "default")))
#else
#define POINTSERVE_VECTORISED __attribute__((flatten))
#endif
