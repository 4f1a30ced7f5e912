// Fused element-wise instructions. A chunk of elements goes through all the steps while it is in
// the first-level cache, each step one short vector loop.

inline constexpr Index kChunk = 512;

/// Lines this long are chunks by themselves: joining them would cost more in copies than it saves.
inline constexpr Index kLongLine = 128;

/// Where a step finds a value: element i is at data[i & mask]. So a mask can repeat a vector or a
/// line.
template <class T>
struct Source {
  T* data;
  Index mask;
};

/// `count` is a multiple of the vector width.
template <Op kOp, class T>
void run_step(const Step& step, const Source<T>* sources, Index count) {
  const Source<T> a = sources[step.sources[0]];
  const Source<T> b = sources[step.sources[1]];
  const Source<T> c = sources[step.sources[2]];
  T* const result = sources[step.result].data;
#pragma GCC unroll 2
  for (Index i = 0; i < count; i += kWidth<T>) {
    store(apply<kOp>(load(a.data + (i & a.mask)), load(b.data + (i & b.mask)),
                     load(c.data + (i & c.mask))),
          result + i);
  }
}

template <class T, int... kOps>
constexpr auto step_table(std::integer_sequence<int, kOps...> /*ops*/) {
  return std::array{&run_step<static_cast<Op>(kOps), T>...};
}

template <class T>
inline constexpr auto kSteps = step_table<T>(std::make_integer_sequence<int, kMapOpCount>());

template <class T>
inline void run_steps(const Call& call, const Source<T>* sources, Index count) {
  for (const Step& step : std::span(call.steps, call.instruction->step_count)) {
    kSteps<T>[static_cast<std::size_t>(step.op)](step, sources, count);
  }
}

template <class T>
class MapRun {
 public:
  static Index workspace_bytes(const Instruction& instruction) {
    return value_count(instruction) * Index{(kChunk * sizeof(T)) + sizeof(Source<T>)};
  }

  explicit MapRun(const Call& call)
      : call_(call),
        instruction_(*call.instruction),
        inner_(instruction_.rank - 1),
        outer_(std::max(0, inner_ - 1)),
        staging_(reinterpret_cast<T*>(call.workspace)),
        sources_(reinterpret_cast<Source<T>*>(staging(value_count(instruction_)))) {
    for (int i = instruction_.operand_count; i < value_count(instruction_); ++i) {
      sources_[i] = {staging(i), -1};
    }
  }

  // A chunk is a part of one line of the innermost axis, or several short lines.
  void run() {
    const Index length = call_.extent[inner_];
    const Index lines = inner_ == 0 ? 1 : call_.extent[outer_];
    const Index lines_at_once = length >= kLongLine ? 1 : kChunk / length;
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
  static int value_count(const Instruction& instruction) {
    return instruction.operand_count + instruction.temporaries;
  }

  [[nodiscard]] T* staging(int value) const { return staging_ + (value * kChunk); }

  [[nodiscard]] T* address(int operand) const {
    const PerAxis& stride = call_.operands[operand].stride;
    return call_.pointer<T>(operand) + offset_of(position_, stride, instruction_.rank);
  }

  // Whether the chunk's elements are evenly spaced, `step` apart.
  [[nodiscard]] bool spaced(int operand, Index step) const {
    return call_.stride(operand, inner_) == step &&
           (lines_ == 1 || call_.stride(operand, outer_) == step * length_);
  }

  [[nodiscard]] Source<T> fetch(int operand, bool whole_vectors) const {
    T* const first = address(operand);
    if (whole_vectors && spaced(operand, 1)) return {first, -1};
    const bool maskable = length_ >= kWidth<T> && (length_ & (length_ - 1)) == 0;
    if (maskable && call_.stride(operand, inner_) == 1 && call_.stride(operand, outer_) == 0) {
      return {first, length_ - 1};
    }
    T* const copy = staging(operand);
    if (spaced(operand, 0)) {
      store(splat<Vector<T>>(*first), copy);
      return {copy, 0};
    }
    gather_lines(first, call_.stride(operand, outer_), call_.stride(operand, inner_), lines_,
                 length_, copy, length_);
    return {copy, -1};
  }

  void run_chunk() const {
    const Index count = round_up(lines_ * length_, kWidth<T>);
    const bool whole_vectors = count == lines_ * length_;
    for (int i = 1; i < instruction_.operand_count; ++i) sources_[i] = fetch(i, whole_vectors);
    T* const result = address(0);
    const bool direct = whole_vectors && spaced(0, 1);
    sources_[0].data = direct ? result : staging(0);
    run_steps(call_, sources_, count);
    for (Index line = 0; !direct && line < lines_; ++line) {
      scatter(staging(0) + (line * length_), length_, result + (line * call_.stride(0, outer_)),
              call_.stride(0, inner_));
    }
  }

  const Call& call_;
  const Instruction& instruction_;
  int inner_, outer_;
  T* staging_;
  Source<T>* sources_;
  PerAxis position_{};
  Index lines_ = 0, length_ = 0;
};

template <class T>
void map(const Call& call) {
  MapRun<T>(call).run();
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
