// Element-wise instructions on floats.

template <class T>
Workspace prepare_map(Call& call, Kernel& kernel) {
  if (is_flat<T>(call)) kernel = flat_map<T>;
  return {MapMemory<T>::bytes(*call.instruction)};
}

template <class T>
void apply_to_arrays(Op op, std::byte* result, std::byte* a, std::byte* b, Index count) {
  const auto source = [](std::byte* first) { return Source<T>{reinterpret_cast<T*>(first), -1}; };
  const std::array sources = {source(result), source(a), source(b)};
  kSteps<T>[static_cast<std::size_t>(op)]({op, 0, {1, 2, 2}}, sources.data(),
                                          round_up(count, kWidth<T>));
}

/// One of the two has adjacent elements.
template <class T>
void move_lines(Lines from, Lines to, Index lines, Index length) {
  const T* const source = reinterpret_cast<const T*>(from.first);
  T* const target = reinterpret_cast<T*>(to.first);
  if (to.stride == 1)
    return gather_lines(source, from.line_stride, from.stride, lines, length, target,
                        to.line_stride);
  if (to.line_stride == 1 && lines >= 4)
    return gather_lines(source, 1, from.line_stride, length, lines, target, to.stride);
  for (Index line = 0; line < lines; ++line)
    scatter(source + (line * from.line_stride), length, target + (line * to.line_stride),
            to.stride);
}

/// A function of single numbers, by the code that it has for vectors.
template <class T>
[[gnu::noinline]] T in_every_lane(Op op, T a, T b) {
  std::array<std::array<T, kWidth<T>>, 3> lanes;
  store(splat<Vector<T>>(a), lanes[1].data());
  store(splat<Vector<T>>(b), lanes[2].data());
  const std::array<Source<T>, 3> sources = {
      {{lanes[0].data(), -1}, {lanes[1].data(), -1}, {lanes[2].data(), -1}}};
  kSteps<T>[static_cast<std::size_t>(op)]({op, 0, {1, 2, 2}}, sources.data(), kWidth<T>);
  return lanes[0][0];
}

template <Op kOp, class T>
void scalar_step(const ScalarStep* step) {
  const T a = step->operand<T>(0), b = step->operand<T>(1), c = step->operand<T>(2);
  if constexpr (kOp == Op::fma) {
    step->finish(std::fma(a, b, c));  // Only here is that one instruction.
  } else if constexpr (is_quick(kOp) || kOp == Op::sqrt) {
    step->finish(scalar::apply<kOp>(a, b, c));
  } else {
    step->finish(in_every_lane(kOp, a, b));
  }
}

template <class T, int... kOps>
constexpr auto scalar_table(std::integer_sequence<int, kOps...> /*ops*/) {
  return std::array{&scalar_step<static_cast<Op>(kOps), T>...};
}

// NOLINTNEXTLINE(misc-definitions-in-headers): one source includes it.
void add_maps(KernelSet& set) {
  set.for_floats([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::map] = {map<T>, prepare_map<T>};
    kernels.merge = merge<T>;
    kernels.apply = apply_to_arrays<T>;
    kernels.move_lines = move_lines<T>;
    kernels.scalar = [](Op op) {
      static constexpr auto kTable =
          scalar_table<T>(std::make_integer_sequence<int, kFloatOpCount>());
      return kTable[static_cast<std::size_t>(op)];
    };
  });
}
