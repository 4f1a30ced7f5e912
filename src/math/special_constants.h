// The constants of the special functions. The arrays are from tools/special_polynomials.py.
// Polynomials are least-squares fits, lowest power first.
#pragma once

#include <array>

namespace samebits::detail {

template <class T>
struct SpecialConstants;

template <>
struct SpecialConstants<double> {
  // From these on, erf rounds to 1 and erfc to 0.
  static constexpr double kErfEnd = 6;
  static constexpr double kErfcEnd = 27.5;
  // After this many terms of zeta, kEulerMaclaurin is long enough for any exponent.
  static constexpr int kZetaTerms = 9;
  // 1 / cbrt(1 + f), to 19 bits, for the fraction of a binade.
  static constexpr std::array kInverseCbrt = {
      0x1.00000d168deeap+0, -0x1.5557c2845ead9p-2, 0x1.c6cd94f585f09p-3, -0x1.6074ed64dce5fp-3,
      0x1.2f0d57c3dc97bp-3, -0x1.20f5ff0ccc86bp-3, 0x1.7ae7ba19fee4ap-4};
  // The cube roots of 2 and of 1/2.
  static constexpr std::array kCbrtTwo = {0x1.428a2f98d728bp+0, 0x1.965fea53d6e3dp-1};
  // erf(x) / x - 1, in powers of x^2, for |x| <= 7/8.
  static constexpr std::array kErfNear = {
      0x1.06eba8214db69p-3,  -0x1.812746b0379ffp-2,  0x1.ce2f21a0437c7p-4,  -0x1.b82ce312b29f1p-6,
      0x1.565bcd134f6ffp-8,  -0x1.c02db4a3e4d67p-11, 0x1.f9a332022303ep-14, -0x1.f4d27e07dd5cep-17,
      0x1.b9dce58e14571p-20, -0x1.5e9c12d642fa4p-23, 0x1.ebf3824498be4p-27, -0x1.f4c6d8beb52afp-31};
  // log(8 erfc(x)), in powers of x - 1, from 7/8 to kErfEnd. Its error is weighted by erfc(x).
  static constexpr std::array kErfFar = {
      0x1.d6b445fe5a235p-3,   -0x1.51c9b0006c23cp+1,  -0x1.afabc11a2943bp-1,
      -0x1.5477f09ca318ap-5,  0x1.48c9d41494034p-7,   -0x1.033f6a41783bdp-9,
      0x1.f1b4980baf5a3p-13,  0x1.b8cdb5a51d309p-16,  -0x1.c79a243aba7a1p-16,
      0x1.428f55222940ap-17,  -0x1.167e8dbdabd2dp-19, 0x1.613093e9c9136p-23,
      0x1.51d1dec1d1df2p-24,  -0x1.5f8892962d5e0p-25, 0x1.6624e61eab721p-27,
      -0x1.c17148bb3e353p-30, 0x1.4a2c9c187d27fp-33,  -0x1.b442761878198p-38};
  // erfc(x) exp(x^2) (x + 3/4) - 11/16, in powers of (x - 4) / (x + 4), from 0 to kErfcEnd.
  static constexpr std::array kErfc = {
      -0x1.2d13bd25746bfp-5,  -0x1.139d67c45f2dap-3,  0x1.feeed64c7036cp-5,
      -0x1.cbcbb937c3210p-8,  -0x1.7d661b517a503p-6,  0x1.fd5ea9573b3a5p-6,
      -0x1.9f2d6b7a47df2p-6,  0x1.f7bc26ee7aa32p-7,   -0x1.d03e7627f9742p-8,
      0x1.2f96e1d9a7f7fp-9,   -0x1.92ff050fc210bp-12, -0x1.4f0ca57972e9dp-14,
      0x1.2439d3ed85a4cp-14,  -0x1.a960d59c4b1cbp-17, -0x1.473b317f96b11p-18,
      0x1.71f9d50abd808p-19,  0x1.54c7384fd59adp-24,  -0x1.a652407f6c95ap-22,
      0x1.47431d1a06c1ap-25,  0x1.ce1fc0aa24e07p-25,  -0x1.4494edb204eacp-28,
      -0x1.b8c899044fe85p-28, -0x1.adaf591efe858p-31};
  // erfinv(x) / x - 1, in powers of w - 1, for w = -log(1 - x^2) up to 6.25.
  static constexpr std::array kErfinvNear = {
      0x1.04dcddb9f1ca7p-3,   0x1.fb8fccc606519p-3,   0x1.16931130fa80fp-8,
      -0x1.3779be7c1ab0bp-9,  0x1.a3f0f04acab21p-14,  0x1.4075e57cab880p-15,
      -0x1.1eee00e713162p-18, -0x1.2f73f429f5b99p-21, 0x1.06ac8dde0aa43p-23,
      0x1.9f119d7534e14p-28,  -0x1.9fa125aff20a9p-29, 0x1.2424d7e7bf005p-36,
      0x1.28f889f7df08bp-34,  -0x1.03f3fc260650ap-38, -0x1.7e1ea6c0b936fp-40,
      0x1.33484100c9fcdp-43,  0x1.2974c2bf592bbp-45,  -0x1.00db6b80fbc42p-47,
      -0x1.62f7504822accp-53, 0x1.08d828869f70fp-52,  -0x1.65425cba7f91cp-55,
      0x1.ee868515891c1p-59,  -0x1.7315978daa515p-63, 0x1.e2a5352b96ec6p-69};
  // erfinv(x) - sqrt(w), in powers of 1 / sqrt(w) - 9/32, for any larger w.
  static constexpr std::array kErfinvFar = {
      -0x1.5013fc0577b3dp-3,  -0x1.91678cd7817e2p-4,  0x1.9a057ae04b5b6p-1,   -0x1.3e77c4daf7e70p+0,
      0x1.a0d0687523c01p+0,   -0x1.43b88a3105cb9p+2,  0x1.bee6d961f4fe8p+1,   -0x1.809db704b54cfp+3,
      0x1.12c6426eaf318p+8,   -0x1.4891f4881078cp+7,  -0x1.66970b6027eb0p+12, -0x1.9d24f20223298p+9,
      0x1.6d4c47b024c2ep+17,  -0x1.331797dc36239p+18, -0x1.1b209ad799e46p+22, 0x1.3aa198ddb6ba2p+24,
      0x1.29dd0709a76a4p+26,  -0x1.9aa533ba002fbp+29, 0x1.3371c80a36a42p+28,  0x1.61698f0f50472p+34,
      -0x1.e605b0388a336p+35, -0x1.7ab7cbeaa728cp+38, 0x1.a73151082b355p+40,  0x1.7faaff3474088p+41,
      -0x1.17c64455e1b8dp+44};
  // lgamma(2 + z) = z (slope + z (curve + z near(z))) for |z| <= 1/2. The first two are pairs.
  static constexpr std::array kLgammaSlope = {0x1.b0ee6072093cep-2, 0x1.6cb90701fbfabp-58};
  static constexpr std::array kLgammaCurve = {0x1.4a34cc4a60fa6p-2, 0x1.1873d8912200cp-56};
  static constexpr std::array kLgammaNear = {
      -0x1.13e001a557607p-4,  0x1.51322ac7d8485p-6,  -0x1.e404fc218ee37p-8,  0x1.7add6eadb61dbp-9,
      -0x1.38ac5c2c84edbp-10, 0x1.0b36af86e3732p-11, -0x1.d3fd4be7b9a33p-13, 0x1.a127b04e8695ep-14,
      -0x1.78de832ea7275p-15, 0x1.580df9a91788ap-16, -0x1.3cb6468c463c2p-17, 0x1.2591058f14b5cp-18,
      -0x1.124e58306ba56p-19, 0x1.01031d1be702ep-20, -0x1.d0d350c6eb72cp-22, 0x1.b5f884af4c9a7p-23,
      -0x1.1b2195df1a0d0p-23, 0x1.0e8d8fc8fbd2dp-24};
  // x times what Stirling's formula leaves of lgamma(x), in powers of 1 / x^2, for x >= 2.5.
  static constexpr std::array kLgammaFar = {
      0x1.5555555555554p-4,  -0x1.6c16c16c03f15p-9,  0x1.a01a013890fd6p-11, -0x1.3813471e4a134p-11,
      0x1.b94080490c4c4p-11, -0x1.f5132749ea88ap-10, 0x1.979d3692e2c4ap-8,  -0x1.9e6c629413ed5p-6,
      0x1.b93063fe5c729p-4,  -0x1.9c4ed9745fa8bp-2,  0x1.2228ffc34fd45p+0,  -0x1.04acc7500f9d6p+1,
      0x1.b669d4caae4ecp+0};
  // (log(2 pi) - 1) / 2, as a pair.
  static constexpr std::array kStirling = {0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56};
  // The positive root of digamma, as a pair.
  static constexpr std::array kDigammaRoot = {0x1.762d86356be3fp+0, 0x1.b86a722197829p-54};
  // digamma(x) / d - 1, in powers of d = x - root, from 1 to 2.
  static constexpr std::array kDigammaNear = {
      -0x1.08d43711c7545p-5, -0x1.c563b54aa1a2ap-2,  0x1.08b4294d50378p-2,  -0x1.4fc1317259a08p-3,
      0x1.b9a5b6371283ep-4,  -0x1.27baba24ce6c1p-4,  0x1.8fce02af88b00p-5,  -0x1.0fa7eca7b5ea4p-5,
      0x1.723d690bd0d86p-6,  -0x1.f970269f2b555p-7,  0x1.595594e5018a1p-7,  -0x1.d82cac92074cap-8,
      0x1.42e850c8ef00cp-8,  -0x1.b95e5f46c4923p-9,  0x1.2da10b28dc49ep-9,  -0x1.a0cd5d86b0c26p-10,
      0x1.2101f904df10fp-10, -0x1.6df9b6c18a9bap-11, 0x1.b6fb1c88884a7p-12, -0x1.a2f7c9b134fa0p-12,
      0x1.a71522470afb8p-12, -0x1.757af1f172fc2p-13};
  // (digamma(x) - log(x) + 1 / (2x)) x^2, in powers of 1 / x^2, for x >= 2.
  static constexpr std::array kDigammaFar = {
      -0x1.5555555555552p-4, 0x1.11111111007aep-7,  -0x1.041040ce93defp-8,  0x1.1110eea66b0a5p-8,
      -0x1.f07047758d0dcp-8, 0x1.58f3ac54d9d5cp-6,  -0x1.4f6f9eabdc968p-4,  0x1.9dbe479eedc50p-2,
      -0x1.1ce9c2e414e80p+1, 0x1.80a2921d32c62p+3,  -0x1.cbb45edb414c4p+5,  0x1.c50ecf3effac7p+7,
      -0x1.5cdf228fc0723p+9, 0x1.8e593ce3ae651p+10, -0x1.3ad59a74b1589p+11, 0x1.321abb5bade5ep+11,
      -0x1.130b777076979p+10};
  // (trigamma(x) - 1 / x - 1 / (2x^2)) x^3, in powers of 1 / x^2, for x >= 2.
  static constexpr std::array kTrigammaFar = {
      0x1.5555555555554p-3,  -0x1.111111110d006p-5,  0x1.8618617464df0p-6,  -0x1.11110941aa48fp-5,
      0x1.364bb85142ea6p-4,  -0x1.030cf9a6f7f08p-2,  0x1.28e11b32c0345p+0,  -0x1.b4ec63fef4c4bp+2,
      0x1.798e73e20787dp+5,  -0x1.57c923b8f815ep+8,  0x1.2ad39ce532dedp+11, -0x1.cd71c46ae35c0p+13,
      0x1.2d9a2ee015896p+16, -0x1.4296fb5dda273p+18, 0x1.124a03c725b9dp+20, -0x1.678236bafd5b4p+21,
      0x1.5cb6218cd6d0ap+22, -0x1.d61fa99cfd492p+22, 0x1.887c7c16a9d1cp+22, -0x1.313610741c88fp+21};
  // Bernoulli's numbers over factorials: B(2) / 2!, B(4) / 4! and so on.
  static constexpr std::array kEulerMaclaurin = {
      0x1.5555555555555p-4,  -0x1.6c16c16c16c17p-10, 0x1.1566abc011567p-15, -0x1.bbd779334ef0bp-21,
      0x1.66a8f2bf70ebep-26, -0x1.22805d644267fp-31, 0x1.d6db2c4e09162p-37, -0x1.7da4e1f79955cp-42,
      0x1.355871d652e9ep-47, -0x1.f57d968caacf1p-53, 0x1.967e1f09c376fp-58, -0x1.497d9033a2b5cp-63};
};

template <>
struct SpecialConstants<float> {
  static constexpr float kErfEnd = 4;
  static constexpr float kErfcEnd = 10.25F;
  static constexpr int kZetaTerms = 5;
  static constexpr std::array kInverseCbrt = {0x1.00000ep+0F,  -0x1.5557bep-2F, 0x1.c6cc18p-3F,
                                              -0x1.607628p-3F, 0x1.2f2134p-3F,  -0x1.20ee24p-3F,
                                              0x1.7a4edap-4F};
  static constexpr std::array kCbrtTwo = {0x1.428a30p+0F, 0x1.965feap-1F};
  static constexpr std::array kErfNear = {0x1.06eba6p-3F,  -0x1.812702p-2F, 0x1.ce2032p-4F,
                                          -0x1.b6e9d0p-6F, 0x1.499c72p-8F,  -0x1.449d98p-11F};
  static constexpr std::array kErfFar = {0x1.d6b446p-3F,  -0x1.51c9b0p+1F, -0x1.afabc4p-1F,
                                         -0x1.5477bep-5F, 0x1.48f1fep-7F,  -0x1.064f96p-9F,
                                         0x1.28d5bcp-12F, -0x1.546dc2p-16F};
  static constexpr std::array kErfc = {-0x1.2d13bap-5F, -0x1.139d64p-3F, 0x1.feecd6p-5F,
                                       -0x1.cbeb34p-8F, -0x1.7d105cp-6F, 0x1.fe0d02p-6F,
                                       -0x1.a140cap-6F, 0x1.ecac00p-7F,  -0x1.c96642p-8F,
                                       0x1.a06c20p-9F,  0x1.60c3acp-12F};
  static constexpr std::array kErfinvNear = {0x1.04dcdcp-3F,   0x1.fb8fcep-3F,   0x1.1694d2p-8F,
                                             -0x1.377d06p-9F,  0x1.a34d7ap-14F,  0x1.4245f4p-15F,
                                             -0x1.201562p-18F, -0x1.68627ep-21F, 0x1.acd232p-23F,
                                             -0x1.44c634p-26F, 0x1.721ed4p-31F};
  static constexpr std::array kErfinvFar = {-0x1.5013fcp-3F, -0x1.9167c6p-4F, 0x1.9a02aep-1F,
                                            -0x1.3e4a0ap+0F, 0x1.a53a22p+0F,  -0x1.6f8148p+2F,
                                            0x1.2266eep+3F};
  static constexpr std::array kLgammaSlope = {0x1.b0ee60p-2F, 0x1.c824f4p-28F};
  static constexpr std::array kLgammaCurve = {0x1.4a34ccp-2F, 0x1.2983eap-28F};
  static constexpr std::array kLgammaNear = {-0x1.13e002p-4F,  0x1.513228p-6F,   -0x1.e406bep-8F,
                                             0x1.7ae2a4p-9F,   -0x1.37d91cp-10F, 0x1.09fff0p-11F,
                                             -0x1.01a620p-12F, 0x1.d4e302p-14F};
  static constexpr std::array kLgammaFar = {0x1.555554p-4F, -0x1.6c0232p-9F, 0x1.96d8aep-11F,
                                            -0x1.aa5686p-12F};
  static constexpr std::array kStirling = {0x1.acfe3ap-2F, -0x1.e6d052p-27F};
  static constexpr std::array kDigammaRoot = {0x1.762d86p+0F, 0x1.ab5f20p-27F};
  static constexpr std::array kDigammaNear = {
      -0x1.08d42ep-5F, -0x1.c563a6p-2F, 0x1.08b338p-2F,  -0x1.4fc86cp-3F, 0x1.ba256ep-4F,
      -0x1.26e674p-4F, 0x1.83e8a2p-5F,  -0x1.166c94p-5F, 0x1.e49ae6p-6F,  -0x1.0c895cp-6F};
  static constexpr std::array kDigammaFar = {-0x1.555556p-4F, 0x1.1110f8p-7F,  -0x1.0382bep-8F,
                                             0x1.01e9f8p-8F,  -0x1.42e2e2p-8F, 0x1.038812p-8F};
  static constexpr std::array kTrigammaFar = {0x1.555554p-3F,  -0x1.110a88p-5F, 0x1.837332p-6F,
                                              -0x1.eceb00p-6F, 0x1.592cdap-5F,  -0x1.1df514p-5F};
  static constexpr std::array kEulerMaclaurin = {0x1.555556p-4F,  -0x1.6c16c2p-10F,
                                                 0x1.1566acp-15F, -0x1.bbd77ap-21F,
                                                 0x1.66a8f2p-26F, -0x1.22805ep-31F};
};

}  // namespace samebits::detail
