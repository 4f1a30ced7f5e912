// The constants of the elementary functions. They are frozen: saved models predict through them.
// The arrays are from tools/polynomials.py. Polynomials are Chebyshev interpolants, lowest power
// first.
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
  // (exp(r) - 1 - r - r^2 / 2) / r^3, on the range of kExp.
  static constexpr std::array kExpm1 = {
      0x1.5555555555555p-3,  0x1.5555555555556p-5,  0x1.1111111111111p-7,  0x1.6c16c16c162c3p-10,
      0x1.a01a01a019b21p-13, 0x1.a01a01a6e1e2ap-16, 0x1.71de3a590a1cap-19, 0x1.27e4db46cddd1p-22,
      0x1.ae64342a69544p-26, 0x1.1f7340dbc337ep-29, 0x1.61b2f90b0b0a6p-33};
  // kLog without its first two terms, and over t^4.
  static constexpr std::array kPow = {
      0x1.2492492492492p-9,  0x1.c71c71c71c826p-12, 0x1.745d1745a3670p-14, 0x1.3b13b16bc3d14p-16,
      0x1.1110f7d31d4a6p-18, 0x1.e1f01007ace99p-21, 0x1.acf60ade8546cp-23, 0x1.b2f8136d96ab4p-25};
  // (sin(r) - r + r^3 / 6) / r^5 and (cos(r) - 1 + r^2 / 2) / r^4, in powers of r^2, for |r| <= pi
  // / 4.
  static constexpr std::array kSin = {0x1.1111111111111p-7,  -0x1.a01a01a019ed0p-13,
                                      0x1.71de3a550b2b9p-19, -0x1.ae645530254ecp-26,
                                      0x1.61225713e31a7p-33, -0x1.ab90ff0200a0dp-41};
  static constexpr std::array kCos = {0x1.5555555555555p-5,  -0x1.6c16c16c16959p-10,
                                      0x1.a01a019f4b6a3p-16, -0x1.27e4fa139dba6p-22,
                                      0x1.1eeb64818bb5bp-29, -0x1.907a7891d2084p-37};
  // kSin for |r| <= pi / 2.
  static constexpr std::array kWideSin = {
      0x1.1111111111111p-7,  -0x1.a01a01a01a018p-13, 0x1.71de3a556c3d8p-19, -0x1.ae64567efd8a4p-26,
      0x1.612460f5af51ep-33, -0x1.ae7f031aa74b4p-41, 0x1.951019c546ec4p-49, -0x1.283706fbda512p-57};
  // (atan(t) - t + t^3 / 3) / t^5, in powers of t^2, for |t| <= tan(pi / 8).
  static constexpr std::array kAtan = {
      0x1.9999999999999p-3, -0x1.2492492491ea7p-3, 0x1.c71c71c66fbc3p-4, -0x1.745d17083793ep-4,
      0x1.3b13a5ec7fb5cp-4, -0x1.110fd9b5ea72dp-4, 0x1.e1b7d9f15b6dap-5, -0x1.ad5137be5858dp-5,
      0x1.789a4a9505ac8p-5, -0x1.2493839e0afe2p-5, 0x1.1f14180af69fep-6};
  // Each of these is the sum of its parts.
  static constexpr std::array kThird = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
  static constexpr std::array kEightieth = {0x1.999999999999ap-7, -0x1.999999999999ap-61};
  static constexpr std::array kInverseLn2 = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
  static constexpr std::array kInverseLn10 = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
  static constexpr std::array kHalfPi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                         -0x1.f1976b7ed8fbcp-110};
  // Below kNearAngle, a count of quarter turns times the second part is exact.
  static constexpr std::array kPi = {0x1.921fb54442d18p+1, 0x1.1a62633100000p-53,
                                     0x1.1701b839a2520p-87};
  static constexpr double kNearAngle = 0x1p20;
  // The digits of 2 / pi in the base 2^53, each over the base: enough for the largest number.
  static constexpr std::array kTwoOverPi = {
      0x1.45f306dc9c882p-1, 0x1.4a7f09d5f47d4p-1, 0x1.a6ee06db14accp-1, 0x1.3c439041fe516p-1,
      0x1.d5ef5de2b0db8p-3, 0x1.2371d2126e970p-2, 0x1.924bba8274600p-8, 0x1.21cfe1deb1cb1p-1,
      0x1.4d39f74411af8p-3, 0x1.4baed1213a671p-1, 0x1.8135a2fbf209cp-1, 0x1.91d639835339fp-1,
      0x1.272117e2ef7e4p-2, 0x1.41d8ffc4bffeep-2, 0x1.02cc07f79788cp-1, 0x1.6b414da3eda6cp-2,
      0x1.fb3c9f2c26dd2p-2, 0x1.d18fd9a797fa8p-1, 0x1.6ba93dd63f5f2p-1, 0x1.f17b3d0739f78p-1,
      0x1.4a525d4d7f6bfp-1, 0x1.88fc6ae842b00p-2};
  // Below this, the three parts of pi / 2 reduce an angle well enough.
  static constexpr double kLargeAngle = 0x1p30;
  // hypot rescales sides beyond the first or below its inverse, by the second or its inverse.
  static constexpr double kLongSide = 0x1p400;
  static constexpr double kSideScale = 0x1p650;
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
  static constexpr std::array kExpm1 = {0x1.555556p-3F, 0x1.555518p-5F, 0x1.1110f6p-7F,
                                        0x1.6d117cp-10F, 0x1.a0f8d4p-13F};
  static constexpr std::array kPow = {0x1.249252p-9F, 0x1.c6f378p-12F, 0x1.82b73ep-14F};
  static constexpr std::array kSin = {0x1.111110p-7F, -0x1.a01720p-13F, 0x1.6ec222p-19F};
  static constexpr std::array kCos = {0x1.555554p-5F, -0x1.6c12cap-10F, 0x1.9bd444p-16F};
  static constexpr std::array kWideSin = {0x1.111110p-7F, -0x1.a019b0p-13F, 0x1.71b4cap-19F,
                                          -0x1.a0f128p-26F};
  static constexpr std::array kAtan = {0x1.999998p-3F, -0x1.249032p-3F, 0x1.c656d4p-4F,
                                       -0x1.6758c8p-4F, 0x1.bb3a12p-5F};
  static constexpr std::array kThird = {0x1.555556p-2F, -0x1.555556p-27F};
  static constexpr std::array kEightieth = {0x1.99999ap-7F, -0x1.99999ap-33F};
  static constexpr std::array kInverseLn2 = {0x1.715476p+0F, 0x1.4ae0c0p-26F};
  static constexpr std::array kInverseLn10 = {0x1.bcb7b2p-2F, -0x1.5b235ep-27F};
  static constexpr std::array kHalfPi = {0x1.921fb6p+0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};
  static constexpr std::array kPi = {0x1.921fb6p+1F, -0x1.777a00p-24F, -0x1.73dcb4p-42F};
  static constexpr float kNearAngle = 400;
  static constexpr std::array kTwoOverPi = {0x1.45f306p-1F, 0x1.b93910p-2F, 0x1.529fc0p-4F,
                                            0x1.3abe88p-3F, 0x1.ea69bap-1F, 0x1.81b6c4p-1F,
                                            0x1.2b3278p-1F, 0x1.0e4104p-2F};
  static constexpr float kLargeAngle = 0x1p14F;
  static constexpr float kLongSide = 0x1p48F;
  static constexpr float kSideScale = 0x1p100F;
};

}  // namespace samebits::detail
