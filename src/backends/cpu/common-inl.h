// What all the CPU kernels use. They are written once for every vector width. Include prelude.h,
// and then this file inside a namespace that holds the elementary functions, their shim, and
// `Vector<T>`, `load`, `store`, `splice` and `kRegisters`, and `join` if a vector has more than
// four lanes.

template <class T>
inline constexpr Index kWidth =
    sizeof(Vector<T>) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)

// clang-format off
#include "backends/cpu/moves-inl.h"
#include "backends/elementwise-inl.h"
#include "backends/cpu/map-inl.h"
#include "backends/cpu/micro_kernels-inl.h"
// clang-format on

/// In the family of large products, on one thread.
void multiply(const Product<double>& product);
void multiply(const Product<float>& product);
