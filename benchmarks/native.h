#pragma once

#include <cstddef>

namespace samebits::benchmarks {

// The widest vectors of the processor that the file is compiled for.
#if defined(__AVX512F__)
constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr std::size_t kVectorBytes = 32;
#else
constexpr std::size_t kVectorBytes = 16;
#endif

using Doubles [[gnu::vector_size(kVectorBytes)]] = double;
using Floats [[gnu::vector_size(kVectorBytes)]] = float;

}  // namespace samebits::benchmarks
