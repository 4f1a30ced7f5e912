#pragma once

#include <cstdint>

namespace samebits::detail {

/// A number in [0, 1), a multiple of 2^-53, that depends on its three arguments alone: the first
/// two words of Philox4x32-10, with the seed as the key and the index and stream as the counter.
double random_uniform(std::uint64_t seed, std::uint64_t stream, std::uint64_t index);

}  // namespace samebits::detail
