// The constants of the elementary functions. They are frozen: saved models predict through them.
// The polynomials are Chebyshev interpolants, lowest power first, from tools/polynomials.py.
#pragma once

#include <array>
#include <cstdint>

namespace samebits::detail {

template <class T>
struct Constants;

template <>
struct Constants<double> {
  using Bits = std::uint64_t;
  static constexpr int kFractionBits = 52;
  static constexpr double kExponentBias = 1023;
  static constexpr double kLog2E = 0x1.71547652b82fep+0;
  // The high part is short, so its product with any exponent is exact.
  static constexpr double kLn2High = 0x1.62e42fefa2p-1;
  static constexpr double kLn2Low = 0x1.9ef35793c7673p-41;
  // Beyond these, exp is 0 and infinity.
  static constexpr double kExpLowest = -746;
  static constexpr double kExpHighest = 710;
  // (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
  static constexpr std::array kExp = {
      0x1.0000000000000p-1,  0x1.5555555555557p-3,  0x1.5555555555556p-5,  0x1.11111111100bep-7,
      0x1.6c16c16c162c3p-10, 0x1.a01a01abf85abp-13, 0x1.a01a01a6e1e2ap-16, 0x1.71de01fdbf9cap-19,
      0x1.27e4db46cddd1p-22, 0x1.af4e554377204p-26, 0x1.1f7340dbc337ep-29};
  // (2 atanh(t / 2) - t) / t^3, in powers of t^2, for |t| <= 6 - 4 sqrt(2).
  static constexpr std::array kLog = {
      0x1.5555555555558p-4,  0x1.9999999995204p-7,  0x1.2492492e09d4dp-9, 0x1.c71c62c639fdep-12,
      0x1.7462bd8f7796ep-14, 0x1.39fd392179a95p-16, 0x1.2b6688a387e03p-18};
};

template <>
struct Constants<float> {
  using Bits = std::uint32_t;
  static constexpr int kFractionBits = 23;
  static constexpr float kExponentBias = 127;
  static constexpr float kLog2E = 0x1.715476p+0F;
  static constexpr float kLn2High = 0x1.62e4p-1F;
  static constexpr float kLn2Low = 0x1.7f7d1cp-20F;
  static constexpr float kExpLowest = -105;
  static constexpr float kExpHighest = 89;
  static constexpr std::array kExp = {0x1.000000p-1F, 0x1.555556p-3F,  0x1.5554e8p-5F,
                                      0x1.1110e0p-7F, 0x1.6d43b0p-10F, 0x1.a1256cp-13F};
  static constexpr std::array kLog = {0x1.55555cp-4F, 0x1.997c12p-7F, 0x1.2eeb80p-9F};
};

}  // namespace samebits::detail
