#pragma once

// Compiles a function, with all that it calls, a second time for AVX2 and FMA, chosen at run time
// where they exist. The thread sanitizer starts too late for that choice.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define POINTSERVE_VECTORISED __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#else
#define POINTSERVE_VECTORISED __attribute__((flatten))
#endif
