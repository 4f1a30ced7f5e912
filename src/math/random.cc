#include "math/random.h"

#define R123_USE_SSE 0  // Its vector types serve only generators that are not used here.
#include <Random123/philox.h>

namespace samebits::detail {
namespace {

std::uint32_t low(std::uint64_t wide) { return static_cast<std::uint32_t>(wide); }
std::uint32_t high(std::uint64_t wide) { return low(wide >> 32U); }

}  // namespace

double random_uniform(std::uint64_t seed, std::uint64_t stream, std::uint64_t index) {
  const auto words = r123::Philox4x32()({{low(index), high(index), low(stream), high(stream)}},
                                        {{low(seed), high(seed)}});
  return static_cast<double>(((std::uint64_t{words[0]} << 32U) | words[1]) >> 11U) * 0x1p-53;
}

}  // namespace samebits::detail
