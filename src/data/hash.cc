#include "data/hash.h"

#include <fmt/format.h>
#define OPENSSL_API_COMPAT 0x10100000L
#include <openssl/sha.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "core/error.h"

namespace samebits::detail {
namespace {

using Digest = std::array<unsigned char, sizeof(XXH128_canonical_t)>;

constexpr std::size_t kMostArrays = 8;

Digest hash_bytes(const void* bytes, std::size_t count) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes, count));
  return std::to_array(canonical.digest);
}

Digest hash_pair(const Digest& left, const Digest& right) {
  const std::array both = {left, right};
  return hash_bytes(both.data(), sizeof both);
}

class DigestPass final : public RowPass {
 public:
  DigestPass(std::span<const Region> arrays, Index rows) : arrays_(arrays), rows_(rows) {}

  [[nodiscard]] const Digest& result() const { return partials_[0]; }

  [[nodiscard]] Size size() const override {
    return {ceil_div(rows_, kLeaf), arrays_[0].bytes, sizeof(Digest)};
  }

  void reserve(int /*workers*/, Index partials) override { partials_.resize(partials); }

  void compute(Subtree leaves, Index partial, int /*worker*/) noexcept override {
    std::array<Digest, kMaxTreeDepth> stack{};
    walk_tree(
        leaves.count, [&](Index leaf, int slot) { stack[slot] = hash_leaf(leaves.first + leaf); },
        [&](int slot) { stack[slot] = hash_pair(stack[slot], stack[slot + 1]); });
    partials_[partial] = stack[0];
  }

  void merge(Index left, Index right) noexcept override {
    partials_[left] = hash_pair(partials_[left], partials_[right]);
  }

 private:
  [[nodiscard]] Digest hash_leaf(Index leaf) const {
    const Index first = leaf * kLeaf;
    std::array<Digest, kMostArrays> parts{};
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Index row_bytes = arrays_[i].bytes / rows_;
      parts[i] = hash_bytes(arrays_[i].address + (first * row_bytes),
                            std::min(kLeaf, rows_ - first) * row_bytes);
    }
    return hash_bytes(parts.data(), arrays_.size() * sizeof(Digest));
  }

  std::span<const Region> arrays_;
  Index rows_;
  std::vector<Digest> partials_;
};

std::string hexadecimal(std::span<const unsigned char> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  // The one-call form would spend milliseconds on loading OpenSSL's configuration and providers.
  SHA256_CTX state;
  if (SHA256_Init(&state) != 1 || SHA256_Update(&state, bytes.data(), bytes.size()) != 1 ||
      SHA256_Final(digest.data(), &state) != 1) {
    fail("OpenSSL could not compute a SHA-256");
  }
  return hexadecimal(digest);
}

std::string digest_rows(std::span<const Region> arrays, Index rows, RowExecutor& executor) {
  ensure(!arrays.empty() && arrays.size() <= kMostArrays, "a digest covers a few arrays");
  DigestPass pass(arrays, rows);
  executor.run(pass);
  return hexadecimal(pass.result());
}

}  // namespace samebits::detail
