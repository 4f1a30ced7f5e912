// A quicksort of floats on vectors. Each of its steps keeps the order of equal elements, which the
// two zeros would show.

/// Moves the elements that `goes_first` to the front, and gives their count. It takes vectors and
/// single numbers. `spare` has room for `count`.
template <class T, class Test>
Index partition(T* x, Index count, T* spare, const Test& goes_first) {
  Index i = 0, front = 0;
  if constexpr (requires { store_apart(load(x), goes_first(load(x)), x, x); }) {
    for (; i + kWidth<T> <= count; i += kWidth<T>) {
      const Vector<T> next = load(x + i);
      front += store_apart(next, goes_first(next), x + front, spare + i - front);
    }
  }
  for (; i < count; ++i) {
    const T next = x[i];
    x[front] = spare[i - front] = next;
    front += goes_first(next) ? 1 : 0;
  }
  std::memcpy(x + front, spare, (count - front) * sizeof(T));
  return front;
}

/// `a`, for comparing with `like`, which is a number or a vector.
template <class T, class Like>
[[gnu::always_inline]] inline Like spread_like(T a, const Like& /*like*/) {
  if constexpr (std::is_same_v<Like, T>) {
    return a;
  } else {
    return splat<Like>(a);
  }
}

template <class T>
inline constexpr Index kMostRanked = std::max<Index>(32, 4 * kWidth<T>);

/// Each of a few goes after all that are less, and after those of its equals that came before it.
template <class T>
void sort_by_ranks(T* x, Index count) {
  using V = Vector<T>;
  std::array<T, kMostRanked<T>> given, ranks;
  for (Index i = 0; count > 0 && i < kMostRanked<T>; i += kWidth<T>)
    store(splat<V>(x[0]), &given[i]);
  std::copy_n(x, count, given.begin());
  for (Index first = 0; first < count; first += 4 * kWidth<T>) {
    Registers<V, 4> own, below;
    for (Index v = 0; v < 4; ++v) {
      own[v] = load(&given[first + (v * kWidth<T>)]);
      below[v] = splat<V>(0);
    }
    for (Index j = 0; j < count; ++j) {
      const V other = splat<V>(given[j]);
      for (Index v = 0; v < 4; ++v)
        below[v] = below[v] + select(other < own[v], splat<V>(1), splat<V>(0));
    }
    for (Index v = 0; v < 4; ++v) store(below[v], &ranks[first + (v * kWidth<T>)]);
  }
  std::array<std::uint8_t, kMostRanked<T>> taken{};
  for (Index i = 0; i < count; ++i) {
    const auto rank = static_cast<Index>(ranks[i]);
    x[rank + taken[rank]++] = given[i];
  }
}

/// Elements without a NaN, and as much spare room.
template <class T>
struct Unsorted {
  T* x;
  T* spare;
  Index count;

  /// The median of some that no pattern in the data is likely to follow.
  [[nodiscard]] T pivot() const {
    auto state = static_cast<std::uint64_t>(count);
    const auto draw = [&] {
      state = (state + 1) * 0x9E37'79B9'7F4A'7C15;
      return x[((state >> 32U) * static_cast<std::uint32_t>(count)) >> 32U];
    };
    const auto median = [](T a, T b, T c) {
      return std::max(std::min(a, b), std::min(std::max(a, b), c));
    };
    const auto of_three = [&] { return median(draw(), draw(), draw()); };
    if (count < 256) return of_three();
    if (count < 8192) return median(of_three(), of_three(), of_three());
    std::array<T, kMostRanked<T>> sample;
    std::ranges::generate(sample, of_three);
    sort_by_ranks(sample.data(), kMostRanked<T>);
    return sample[kMostRanked<T> / 2];
  }

  /// The two parts that are still to be sorted.
  [[nodiscard]] std::array<Unsorted, 2> split() const {
    const T limit = pivot();
    Index front = partition(x, count, spare, [limit](auto a) { return a < spread_like(limit, a); });
    const Unsorted lower{x, spare, front};
    if (front == 0)
      front = partition(x, count, spare, [limit](auto a) { return a == spread_like(limit, a); });
    return {lower, {x + front, spare + front, count - front}};
  }
};

template <class T>
// NOLINTNEXTLINE(misc-no-recursion): each level has half the elements or fewer.
void quicksort(Unsorted<T> rest) {
  while (rest.count > kMostRanked<T>) {
    if (rest.count > kWorkPerThread && interrupted()) return;
    const auto parts = rest.split();
    const int smaller = parts[0].count < parts[1].count ? 0 : 1;
    quicksort(parts[smaller]);
    rest = parts[1 - smaller];
  }
  sort_by_ranks(rest.x, rest.count);
}

/// The threads split the parts side by side, until there are several for each.
template <class T>
void quicksort(const Unsorted<T>& whole, int threads) {
  constexpr Index kMostParts = 256;
  if (threads == 1) return quicksort(whole);
  std::array<Unsorted<T>, kMostParts> parts{whole};
  Index count = 1;
  for (; count < std::min(kMostParts, Index{4} * threads); count *= 2) {
    parallel_for(threads, count, [&](Index i, int /*worker*/) {
      if (parts[i].count <= kMostRanked<T>) return;
      const auto halves = parts[i].split();
      parts[i] = halves[0];
      parts[count + i] = halves[1];
    });
  }
  parallel_for(threads, count, [&](Index i, int /*worker*/) { quicksort(parts[i]); });
}

template <class T>
void sort_plane(const Call& call) {
  const PlaneSize size = plane_size(call);
  const Index length = size.length;
  const int parts = lines_sorted_at_once(call, call.threads);
  in_parts(parts, size.lines, [&](Index part, Index begin, Index end) {
    T* const spare = reinterpret_cast<T*>(call.workspace) + (2 * part * length);
    for (Index line = begin; line < end; ++line) {
      const Line<T> to = Plane<T>(call, 0)[line], from = Plane<T>(call, 1)[line];
      T* const x = to.stride == 1 ? to.first : spare + length;
      gather(from.first, from.stride, length, x);
      // NOLINTNEXTLINE(misc-redundant-expression): a NaN differs from itself.
      const Index numbers = partition(x, length, spare, [](auto a) { return a == a; });
      quicksort<T>({x, spare, numbers}, parts == 1 ? parts_for(call.threads, length) : 1);
      if (to.stride != 1) scatter(x, length, to.first, to.stride);
    }
  });
}

template <class T>
Workspace prepare_sort(Call& call, Kernel& kernel) {
  kernel = over_planes(call, sort_plane<T>);
  return {2 * plane_size(call).length * lines_sorted_at_once(call) * Index{sizeof(T)}};
}
