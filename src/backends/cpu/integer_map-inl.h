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

/// Two vectors of numbers, as one of their low words and one of their high words.
template <class T, class Words, int... kLanes>
[[gnu::always_inline]] inline void split_words(const T* first, const T* second, Words& low,
                                               Words& high,
                                               std::integer_sequence<int, kLanes...> /*lanes*/) {
  Words a, b;
  std::memcpy(&a, first, sizeof a);
  std::memcpy(&b, second, sizeof b);
  low = __builtin_shufflevector(a, b, (2 * kLanes)...);
  high = __builtin_shufflevector(a, b, ((2 * kLanes) + 1)...);
}

/// The inverse.
template <class T, class Words, int... kLanes>
[[gnu::always_inline]] inline void join_words(T* first, T* second, const Words& low,
                                              const Words& high,
                                              std::integer_sequence<int, kLanes...> /*lanes*/) {
  constexpr int kCount = sizeof...(kLanes);
  const Words a = __builtin_shufflevector(low, high, ((kLanes / 2) + (kLanes % 2 * kCount))...);
  const Words b =
      __builtin_shufflevector(low, high, (((kCount + kLanes) / 2) + (kLanes % 2 * kCount))...);
  std::memcpy(second, &b, sizeof b);
  std::memcpy(first, &a, sizeof a);
}

/// Pairs of vectors of numbers, from `first` on. The second of a pair lies `gap` after the other.
template <int kPairs, class T>
[[gnu::always_inline]] inline void threefry_vectors(const Source<T>& keys,
                                                    const Source<T>& counters, T* result,
                                                    Index first, Index gap) {
  constexpr int kCount = 2 * kWidth<T>;
  constexpr auto kEach = std::make_integer_sequence<int, kCount>();
  std::array<Threefry<typename Lanes<std::uint32_t, kCount>::Type>, kPairs> all;
#pragma GCC unroll 4
  for (Index pair = 0; pair < kPairs; ++pair) {
    const T* const key = keys.data + ((first + (pair * kCount)) & keys.mask);
    const T* const counter = counters.data + ((first + (pair * kCount)) & counters.mask);
    split_words(key, key + gap, all[pair].key_low, all[pair].key_high, kEach);
    split_words(counter, counter + gap, all[pair].low, all[pair].high, kEach);
  }
  threefry_rounds(all);
#pragma GCC unroll 4
  for (Index pair = 0; pair < kPairs; ++pair) {
    T* const own = result + first + (pair * kCount);
    join_words(own, own + gap, all[pair].low, all[pair].high, kEach);
  }
}

/// As `run_step`.
template <Op kOp, class T>
void run_integer_step(const Step& step, const Source<BitsOf<T>>* sources, Index count) {
  const auto a = sources[step.sources[0]], b = sources[step.sources[1]];
  const auto c = sources[step.sources[2]];
  BitsOf<T>* const result = sources[step.result].data;
  if constexpr (kOp == Op::threefry && kWidth<T> > 1 && sizeof(T) == 8) {
    constexpr int kMany = 4;
    Index i = 0;
    for (; i + (2 * kMany * kWidth<T>) <= count; i += 2 * kMany * kWidth<T>)
      threefry_vectors<kMany>(a, b, result, i, kWidth<T>);
    for (; i < count; i += 2 * kWidth<T>)
      threefry_vectors<1>(a, b, result, i, i + kWidth<T> < count ? kWidth<T> : 0);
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
