// What nvcc spells in its own way. It compiles a function for a GPU only if that is marked, or is
// constexpr.
#pragma once

#define SAMEBITS_PRAGMA(text) _Pragma(#text)

#ifdef __CUDACC__
#define SAMEBITS_DEVICE __device__
#define SAMEBITS_UNROLL(times) SAMEBITS_PRAGMA(unroll times)
#else
#define SAMEBITS_DEVICE
#define SAMEBITS_UNROLL(times) SAMEBITS_PRAGMA(GCC unroll times)
#endif

#define SAMEBITS_INLINE SAMEBITS_DEVICE inline
