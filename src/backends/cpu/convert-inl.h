// Conversions between dtypes.

/// `convert_number`, from a float to an integer, on a vector of each.
template <class To, class From, int kCount>
[[gnu::always_inline]] inline void truncate_lanes(const From* from, To* to) {
  using Floats = typename Lanes<From, kCount>::Type;
  using Integers = typename Lanes<To, kCount>::Type;
  using Limits = std::numeric_limits<To>;
  constexpr auto kLowest = static_cast<From>(Limits::min());
  constexpr From kBeyond = 2 * static_cast<From>(To{1} << (Limits::digits - 1));
  const Floats zero{};
  Floats x;
  std::memcpy(&x, from, sizeof x);
  const auto is_beyond = __builtin_convertvector(x >= kBeyond, Integers);
  x = x < kBeyond ? x : zero;
  x = x < kLowest ? zero + kLowest : x;
  const Integers result = __builtin_convertvector(x, Integers) | (is_beyond & Limits::max());
  std::memcpy(to, &result, sizeof result);
}

template <class To, class From>
void convert_adjacent(const From* __restrict from, To* __restrict to, Index count) {
  Index i = 0;
  // A compiler will not choose among floats by vectors on its own, in case that raises a flag.
  if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, std::int32_t> &&
                kWidth<From> > 1) {
    for (; i + kWidth<From> <= count; i += kWidth<From>)
      truncate_lanes<To, From, kWidth<From>>(from + i, to + i);
  }
  for (; i < count; ++i) to[i] = convert_number<To>(from[i]);
}

template <class To, class From>
void convert_plane(const Call& call) {
  const auto [lines, length] = joined_plane_size(call);
  const Plane<To> results(call, 0);
  const Plane<From> sources(call, 1);
  for (Index line = 0; line < lines; ++line) {
    const Line<To> to = results[line];
    const Line<From> from = sources[line];
    if (to.stride == 1 && from.stride == 1) {
      convert_adjacent(from.first, to.first, length);
      continue;
    }
#pragma GCC unroll 1
    for (Index i = 0; i < length; ++i) to[i] = convert_number<To>(from[i]);
  }
}

template <class To, class From>
Kernel conversion(Call& call) {
  return over_planes(call, convert_plane<To, From>);
}

/// Between integers, the result's sign never matters, and the operand's only if it is widened.
template <class To, class From>
Kernel shared_conversion(Call& call) {
  if constexpr (std::is_floating_point_v<To> || std::is_floating_point_v<From>) {
    return conversion<To, ByteIfBool<From>>(call);
  } else {
    return conversion<
        std::conditional_t<std::is_same_v<To, bool>, bool, BitsOf<To>>,
        std::conditional_t<(sizeof(To) > sizeof(From)), ByteIfBool<From>, BitsOf<From>>>(call);
  }
}

template <class To>
Workspace prepare_conversion(Call& call, Kernel& kernel) {
  if (call.instruction->op == Op::bitcast) {
    kernel = conversion<BitsOf<To>, BitsOf<To>>(call);
  } else {
    with_real_type(call.operands[1].dtype,
                   [&]<class From>(From) { kernel = shared_conversion<To, From>(call); });
  }
  return {};
}
