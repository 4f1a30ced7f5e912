// Fused element-wise instructions. A chunk of elements goes through all the steps while it is in
// the first-level cache, each step one short vector loop.

inline constexpr Index kChunk = 512;

/// Lines this long are chunks by themselves: joining them would cost more in copies than it saves.
inline constexpr Index kLongLine = 128;

/// The elements that a step handles between two looks at the masks.
template <class T>
inline constexpr Index kStride = 4 * kWidth<T>;

/// Where a step finds a value: element i is at data[i & mask]. So a mask can repeat a line, of at
/// least `kStride` elements.
template <class T>
struct Source {
  T* data;
  Index mask;
};

/// The functions that gain from two vectors at a time. The longer ones would run out of registers.
constexpr bool runs_in_twins(Op op) {
  return (op >= Op::exp && op <= Op::expm1) || op == Op::cbrt || op == Op::erf;
}

/// `count` is a multiple of the vector width.
template <Op kOp, class T>
void run_step(const Step& step, const Source<T>* sources, Index count) {
  const Source<T> a = sources[step.sources[0]];
  const Source<T> b = sources[step.sources[1]];
  const Source<T> c = sources[step.sources[2]];
  T* const result = sources[step.result].data;
  const auto run = [&](Index i, Index k) __attribute__((always_inline)) {
    store(apply<kOp>(load(a.data + (i & a.mask) + k), load(b.data + (i & b.mask) + k),
                     load(c.data + (i & c.mask) + k)),
          result + i + k);
  };
  Index i = 0;
  if constexpr (is_quick(kOp)) {
#pragma GCC unroll 1
    for (; i + kStride<T> <= count; i += kStride<T>) {
#pragma GCC unroll 4
      for (Index k = 0; k < kStride<T>; k += kWidth<T>) run(i, k);
    }
  } else if constexpr (runs_in_twins(kOp) && requires { twin(load(result), load(result)); }) {
#pragma GCC unroll 1
    for (; i + (2 * kWidth<T>) <= count; i += 2 * kWidth<T>) {
      const T* const x = a.data + (i & a.mask);
      const T* const y = b.data + (i & b.mask);
      const auto second = twin(load(y), load(y + kWidth<T>));
      const auto both = apply<kOp>(twin(load(x), load(x + kWidth<T>)), second, second);
      store(both.low, result + i);
      store(both.high, result + i + kWidth<T>);
    }
  }
#pragma GCC unroll 1
  for (; i < count; i += kWidth<T>) run(i, 0);
}

template <class T, int... kOps>
constexpr auto step_table(std::integer_sequence<int, kOps...> /*ops*/) {
  return std::array{&run_step<static_cast<Op>(kOps), T>...};
}

template <class T>
inline constexpr auto kSteps = step_table<T>(std::make_integer_sequence<int, kFloatOpCount>());

template <class T>
inline void run_steps(const Call& call, const Source<T>* sources, Index count) {
  for (const Step& step : std::span(call.steps, call.instruction->step_count)) {
    kSteps<T>[static_cast<std::size_t>(step.op)](step, sources, count);
  }
}

/// The workspace of a map: a chunk's room for each operand and temporary, and then their sources.
template <class T>
class MapMemory {
 public:
  static Index bytes(const Instruction& instruction) {
    return value_count(instruction) * Index{(kChunk * sizeof(T)) + sizeof(Source<T>)};
  }

  explicit MapMemory(const Call& call)
      : staging_(reinterpret_cast<T*>(call.workspace)),
        sources_(reinterpret_cast<Source<T>*>(staging(value_count(*call.instruction)))) {
    for (int i = call.instruction->operand_count; i < value_count(*call.instruction); ++i) {
      sources_[i] = {staging(i), -1};
    }
  }

  [[nodiscard]] T* staging(int value) const { return staging_ + (value * kChunk); }
  [[nodiscard]] Source<T>* sources() const { return sources_; }

  /// An operand that is one number throughout.
  [[nodiscard]] Source<T> repeated(int operand, T number) const {
    for (Index i = 0; i < kStride<T>; i += kWidth<T>)
      store(splat<Vector<T>>(number), staging(operand) + i);
    return {staging(operand), 0};
  }

 private:
  static int value_count(const Instruction& instruction) {
    return instruction.operand_count + instruction.temporaries;
  }

  T* staging_;
  Source<T>* sources_;
};

template <class T>
class MapRun {
 public:
  explicit MapRun(const Call& call)
      : call_(call),
        instruction_(*call.instruction),
        inner_(instruction_.rank - 1),
        outer_(std::max(0, inner_ - 1)),
        memory_(call) {}

  // A chunk is a part of one line of the innermost axis, or several short lines.
  void run() {
    const Index length = call_.extent[inner_];
    const Index lines = inner_ == 0 ? 1 : call_.extent[outer_];
    const Index lines_at_once =
        length >= kLongLine || (length >= kLongLine / 2 && has_gaps()) ? 1 : kChunk / length;
    do {
      for (Index line = 0; line < lines; line += lines_at_once) {
        position_[outer_] = line;
        lines_ = std::min(lines_at_once, lines - line);
        for (Index start = 0; start < length; start += kChunk) {
          position_[inner_] = start;
          length_ = std::min(kChunk, length - start);
          run_chunk();
        }
      }
    } while (advance(position_, call_.extent, outer_));
  }

 private:
  [[nodiscard]] T* address(int operand) const {
    const PerAxis& stride = call_.operands[operand].stride;
    return call_.pointer<T>(operand) + offset_of(position_, stride, instruction_.rank);
  }

  // Whether most operands would be copied to join their lines.
  [[nodiscard]] bool has_gaps() const {
    int count = 0;
    for (int k = 0; k < instruction_.operand_count; ++k)
      count +=
          call_.stride(k, inner_) == 1 && call_.stride(k, outer_) > call_.extent[inner_] ? 1 : 0;
    return 2 * count >= instruction_.operand_count;
  }

  // Whether the chunk's elements are evenly spaced, `step` apart.
  [[nodiscard]] bool spaced(int operand, Index step) const {
    return call_.stride(operand, inner_) == step &&
           (lines_ == 1 || call_.stride(operand, outer_) == step * length_);
  }

  // Whether a last vector may reach past the line, into numbers of the same array that nobody is
  // writing.
  [[nodiscard]] bool may_read_on(int operand) const {
    return inner_ > 0 && lines_ == 1 && position_[outer_] + 1 < call_.extent[outer_] &&
           call_.stride(operand, outer_) >= kWidth<T> &&
           (instruction_.row_axis < 0 || instruction_.row_axis == outer_);
  }

  [[nodiscard]] Source<T> fetch(int operand, bool whole_vectors) const {
    T* const first = address(operand);
    if ((whole_vectors || may_read_on(operand)) && spaced(operand, 1)) return {first, -1};
    const bool maskable = length_ >= kStride<T> && (length_ & (length_ - 1)) == 0;
    if (maskable && call_.stride(operand, inner_) == 1 && call_.stride(operand, outer_) == 0) {
      return {first, length_ - 1};
    }
    if (spaced(operand, 0)) return memory_.repeated(operand, *first);
    T* const copy = memory_.staging(operand);
    gather_lines(first, call_.stride(operand, outer_), call_.stride(operand, inner_), lines_,
                 length_, copy, length_);
    return {copy, -1};
  }

  void run_chunk() const {
    const Index count = round_up(lines_ * length_, kWidth<T>);
    const bool whole_vectors = count == lines_ * length_;
    Source<T>* const sources = memory_.sources();
    const int results = instruction_.result_count;
    const auto is_direct = [&](int result) { return whole_vectors && spaced(result, 1); };
    for (int i = 0; i < results; ++i)
      sources[i] = {is_direct(i) ? address(i) : memory_.staging(i), -1};
    for (int i = results; i < instruction_.operand_count; ++i) sources[i] = fetch(i, whole_vectors);
    run_steps(call_, sources, count);
    for (int i = 0; i < results; ++i) {
      T* const result = is_direct(i) ? nullptr : address(i);
      for (Index line = 0; result != nullptr && line < lines_; ++line) {
        scatter(memory_.staging(i) + (line * length_), length_,
                result + (line * call_.stride(i, outer_)), call_.stride(i, inner_));
      }
    }
  }

  const Call& call_;
  const Instruction& instruction_;
  int inner_, outer_;
  MapMemory<T> memory_;
  PerAxis position_{};
  Index lines_ = 0, length_ = 0;
};

template <class T>
void map(const Call& call) {
  MapRun<T>(call).run();
}

/// Whether a whole instruction is one run of vectors, whose operands are adjacent or single
/// numbers.
template <class T>
bool is_flat(const Call& call) {
  const Instruction& instruction = *call.instruction;
  Index count = 1;
  for (int axis = instruction.rank - 1; axis >= 0; --axis) {
    for (int i = 0; i < instruction.operand_count; ++i) {
      const bool moves = i < instruction.result_count || call.stride(i, instruction.rank - 1) != 0;
      if (call.stride(i, axis) != (moves ? count : 0)) return false;
    }
    count *= instruction.extent[axis];
  }
  return count % kWidth<T> == 0;
}

/// For those, with next to no set-up.
template <class T>
void flat_map(const Call& call) {
  const Instruction& instruction = *call.instruction;
  const int rows = instruction.row_axis;
  if (rows >= 0 && call.extent[rows] != instruction.extent[rows]) return map<T>(call);
  const MapMemory<T> memory(call);
  Source<T>* const sources = memory.sources();
  for (int i = 0; i < instruction.operand_count; ++i) {
    T* const first = call.pointer<T>(i);
    sources[i] = call.stride(i, 0) == 0 ? memory.repeated(i, *first) : Source<T>{first, -1};
  }
  Index left = call.stride(0, 0) * call.extent[0];
  for (; left > kChunk && instruction.step_count > 1; left -= kChunk) {
    run_steps(call, sources, kChunk);
    for (int i = 0; i < instruction.operand_count; ++i) sources[i].data += kChunk & sources[i].mask;
  }
  run_steps(call, sources, left);
}

/// For `add` and `maximum`.
template <Op kOp, class T>
[[gnu::always_inline]] inline T merge_numbers(T a, T b) {
  if constexpr (kOp == Op::add) return a + b;
  std::array<T, kWidth<T>> lanes;
  store(maximum(splat<Vector<T>>(a), splat<Vector<T>>(b)), lanes.data());
  return lanes[0];
}

/// left[i] = op(left[i], right[i]).
template <Op kOp, class T>
inline void merge_into(T* left, const T* right, Index count) {
  const Index whole = count & -kWidth<T>;
  for (Index i = 0; i < whole; i += kWidth<T>) {
    const Vector<T> a = load(left + i);
    store(apply<kOp>(a, load(right + i), a), left + i);
  }
  for (Index i = whole; i < count; ++i) left[i] = merge_numbers<kOp>(left[i], right[i]);
}

template <class T>
void merge(Op op, std::byte* left, const std::byte* right, Index count) {
  auto* const run = op == Op::add ? merge_into<Op::add, T> : merge_into<Op::maximum, T>;
  run(reinterpret_cast<T*>(left), reinterpret_cast<const T*>(right), count);
}
