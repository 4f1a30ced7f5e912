// What nvcc spells in its own way. It compiles a function for a GPU only if that is marked, or is
// constexpr. One that is `APART` is not inlined there, which keeps the time to compile short.
#pragma once

#define SAMEBITS_PRAGMA(text) _Pragma(#text)

#ifdef __CUDACC__
#define SAMEBITS_DEVICE __device__
#define SAMEBITS_APART __device__ __attribute__((noinline))
#define SAMEBITS_UNROLL(times) SAMEBITS_PRAGMA(unroll times)
#else
#define SAMEBITS_DEVICE
#define SAMEBITS_APART
#define SAMEBITS_UNROLL(times) SAMEBITS_PRAGMA(GCC unroll times)
#endif

#define SAMEBITS_INLINE SAMEBITS_DEVICE inline
#define SAMEBITS_FORCED __attribute__((always_inline)) SAMEBITS_INLINE
