// The part of the shim that packs some lanes of a vector together. With g++, Highway 1.0 copies its
// own table for this to the stack on every call.

/// For each set of lanes, the places of their 32-bit words.
template <std::size_t kCount, std::size_t kWords>
inline constexpr auto kChosenWords = [] {
  std::array<std::array<std::uint8_t, kWords>, 1U << kCount> table{};
  for (std::size_t lanes = 0; lanes < table.size(); ++lanes) {
    for (std::size_t word = 0, next = 0; word < kWords; ++word) {
      if ((lanes >> (word * kCount / kWords)) % 2 == 1)
        table[lanes][next++] = static_cast<std::uint8_t>(word);
    }
  }
  return table;
}();

/// Stores the chosen lanes side by side and likewise the others, and gives the count of the first.
/// It writes a whole vector at each place.
template <class T, class Mask>
HWY_INLINE Index store_apart(Vector<T> vector, Mask is_chosen, T* chosen, T* others) {
  const hn::ScalableTag<T> numbers;
  constexpr std::size_t kCount = hn::MaxLanes(hn::ScalableTag<T>());
  if constexpr (kCount > 8) {
    store(hn::Compress(vector, is_chosen), chosen);
    store(hn::Compress(vector, hn::Not(is_chosen)), others);
    return static_cast<Index>(hn::CountTrue(numbers, is_chosen));
  } else {
    const hn::ScalableTag<std::uint32_t> words;
    const hn::Rebind<std::uint8_t, hn::ScalableTag<std::uint32_t>> bytes;
    const auto& table = kChosenWords<kCount, kCount * sizeof(T) / 4>;
    std::array<std::uint8_t, 8> lanes;
    hn::StoreMaskBits(numbers, is_chosen, lanes.data());
    for (const bool is_first : {true, false}) {
      const auto& row = table[is_first ? lanes[0] : table.size() - 1 - lanes[0]];
      const auto places =
          hn::IndicesFromVec(words, hn::PromoteTo(words, hn::LoadU(bytes, row.data())));
      store(hn::BitCast(numbers, hn::TableLookupLanes(hn::BitCast(words, vector), places)),
            is_first ? chosen : others);
    }
    return std::popcount(lanes[0]);
  }
}
