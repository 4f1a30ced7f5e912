// The steps of element-wise instructions on integers. The rest is in map-inl.h, which takes the
// elements for unsigned ones of their size.

/// Whether processors have vector instructions for it.
template <Op kOp, class T>
inline constexpr bool kHasLanes = kWidth<T> > 1 &&
                                  kOp != Op::divide&& kOp != Op::remainder&& kOp < Op::count_ones &&
                                  (sizeof(T) >= 4 || (kOp != Op::multiply && kOp < Op::shift_left));

/// `apply_to_integers`, on a vector of each operand.
template <Op kOp, class T, class Bits>
[[gnu::always_inline]] inline void apply_to_lanes(const Bits* first, const Bits* second,
                                                  const Bits* third, Bits* to) {
  using Own = typename Lanes<T, kWidth<T>>::Type;
  using Unsigned = typename Lanes<Bits, kWidth<T>>::Type;
  [[maybe_unused]] constexpr Bits kLastBit = (8 * sizeof(T)) - 1;
  const Unsigned zero{};
  Unsigned x, y, z;
  std::memcpy(&x, first, sizeof x);
  std::memcpy(&y, second, sizeof y);
  std::memcpy(&z, third, sizeof z);
  [[maybe_unused]] const auto a = Own(x), b = Own(y);
  if constexpr (kOp == Op::negate) x = zero - x;
  if constexpr (kOp == Op::abs && std::is_signed_v<T>) x = a < 0 ? zero - x : x;
  if constexpr (kOp == Op::add) x += y;
  if constexpr (kOp == Op::subtract) x -= y;
  if constexpr (kOp == Op::multiply) x *= y;
  if constexpr (kOp == Op::maximum) x = Unsigned(a < b ? b : a);
  if constexpr (kOp == Op::less) x = zero - Unsigned(a < b);
  if constexpr (kOp == Op::equal) x = zero - Unsigned(x == y);
  if constexpr (kOp == Op::where) x = x == zero ? z : y;
  if constexpr (kOp == Op::bit_and) x &= y;
  if constexpr (kOp == Op::bit_or) x |= y;
  if constexpr (kOp == Op::bit_xor) x ^= y;
  if constexpr (kOp == Op::shift_left || kOp == Op::shift_right) {
    const Unsigned places = y & kLastBit;
    const auto fits = Unsigned(places == y);
    if constexpr (std::is_signed_v<T>) {
      x = Unsigned(a >> Own((y | ~fits) & kLastBit));
    } else if constexpr (kOp == Op::shift_left) {
      x = (x << places) & fits;
    } else {
      x = (x >> places) & fits;
    }
  }
  std::memcpy(to, &x, sizeof x);
}

/// Every other word of the two, from the first or from the second on.
template <int kFirst, class Words, int... kLanes>
[[gnu::always_inline]] inline Words alternate(const Words& a, const Words& b,
                                              std::integer_sequence<int, kLanes...> /*lanes*/) {
  return {__builtin_shufflevector(a.all, b.all, ((2 * kLanes) + kFirst)...)};
}

/// The inverse, for one half.
template <int kHalf, class Words, int... kLanes>
[[gnu::always_inline]] inline Words interleave(const Words& a, const Words& b,
                                               std::integer_sequence<int, kLanes...> /*lanes*/) {
  constexpr int kCount = sizeof...(kLanes);
  return {__builtin_shufflevector(
      a.all, b.all, ((kHalf * kCount / 2) + (kLanes / 2) + (kLanes % 2 * kCount))...)};
}

/// As `run_step`.
template <Op kOp, class T>
void run_integer_step(const Step& step, const Source<BitsOf<T>>* sources, Index count) {
  const auto a = sources[step.sources[0]], b = sources[step.sources[1]];
  const auto c = sources[step.sources[2]];
  BitsOf<T>* const result = sources[step.result].data;
  if constexpr (kOp == Op::threefry && kWidth<T> > 1 && sizeof(T) == 8) {
    // The two words of each number are put in separate vectors, which two vectors of numbers fill.
    constexpr int kCount = 2 * kWidth<T>;
    constexpr auto kEach = std::make_integer_sequence<int, kCount>();
    using Words = Lanes<std::uint32_t, kCount>;
    for (Index i = 0; i < count; i += kCount) {
      const Index second = i + kWidth<T> < count ? kWidth<T> : 0;
      const auto split = [&](const Source<BitsOf<T>>& from) __attribute__((always_inline)) {
        Words x, y;
        std::memcpy(&x, from.data + (i & from.mask), sizeof x);
        std::memcpy(&y, from.data + (i & from.mask) + second, sizeof y);
        return std::pair(alternate<0>(x, y, kEach), alternate<1>(x, y, kEach));
      };
      const auto [key_low, key_high] = split(a);
      auto [low, high] = split(b);
      threefry_rounds(key_low.all, key_high.all, low.all, high.all);
      const Words x = interleave<0>(low, high, kEach), y = interleave<1>(low, high, kEach);
      std::memcpy(result + i, &x, sizeof x);
      std::memcpy(result + i + second, &y, sizeof y);
    }
  } else if constexpr (kHasLanes<kOp, T>) {
    const auto run = [&](Index i, Index k) __attribute__((always_inline)) {
      apply_to_lanes<kOp, T>(a.data + (i & a.mask) + k, b.data + (i & b.mask) + k,
                             c.data + (i & c.mask) + k, result + i + k);
    };
    Index i = 0;
#pragma GCC unroll 1
    for (; i + kStride<T> <= count; i += kStride<T>) {
#pragma GCC unroll 4
      for (Index k = 0; k < kStride<T>; k += kWidth<T>) run(i, k);
    }
#pragma GCC unroll 1
    for (; i < count; i += kWidth<T>) run(i, 0);
  } else {
    for (Index i = 0; i < count; ++i) {
      result[i] =
          apply_to_integers<kOp, T>(a.data[i & a.mask], b.data[i & b.mask], c.data[i & c.mask]);
    }
  }
}

template <class T, Op kOp>
constexpr auto integer_step() -> void (*)(const Step&, const Source<BitsOf<T>>*, Index) {
  if constexpr (takes_integers(kOp, DType::i64)) {
    return run_integer_step<(kOp == Op::canonical ? Op::copy : kOp), KernelType<kOp, T>>;
  }
  return nullptr;
}

template <class T, int... kOps>
constexpr auto integer_step_table(std::integer_sequence<int, kOps...> /*ops*/) {
  return std::array{integer_step<T, static_cast<Op>(kOps)>()...};
}

template <class T>
inline constexpr auto kIntegerSteps =
    integer_step_table<T>(std::make_integer_sequence<int, kMapOpCount>());

/// The overload that map-inl.h finds for integers.
template <std::unsigned_integral Bits>
inline void run_steps(const Call& call, const Source<Bits>* sources, Index count) {
  const auto& table = is_unsigned(call.instruction->dtype)
                          ? kIntegerSteps<Bits>
                          : kIntegerSteps<std::make_signed_t<Bits>>;
  for (const Step& step : std::span(call.steps, call.instruction->step_count))
    table[static_cast<std::size_t>(step.op)](step, sources, count);
}

template <class T>
Workspace prepare_integer_map(Call& call, Kernel& kernel) {
  using Bits = BitsOf<T>;
  if (is_flat<Bits>(call)) kernel = flat_map<Bits>;
  return {MapMemory<Bits>::bytes(*call.instruction)};
}

template <class T>
void merge_integers(Op op, std::byte* left, const std::byte* right, Index count) {
  T* const into = reinterpret_cast<T*>(left);
  const T* const from = reinterpret_cast<const T*>(right);
  for (Index i = 0; i < count; ++i)
    into[i] = op == Op::add ? with_term<Op::sum>(into[i], from[i]) : std::max(into[i], from[i]);
}
