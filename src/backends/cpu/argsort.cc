// Each element becomes an unsigned key of the same rank. An item is one word, with the leading bits
// of a key above the element's position. Items are sorted by those bits, and then each run that
// agrees in them by the bits that follow. So an f64 takes three passes or so, and not eight.
#include "backends/cpu/argsort.h"

#include <cmath>
#include <utility>

#include "backends/cpu/planes.h"
#include "backends/integer_arithmetic.h"
#include "core/interruption.h"

namespace samebits::detail {
namespace {

using Word = std::uint64_t;

constexpr Index kLongestInsertion = 24;

// With more buckets, the places that a pass writes to no longer fit in the first-level cache.
constexpr int kWidestDigit = 11;
constexpr int kNarrowestDigit = 6;
constexpr Index kMostBuckets = Index{1} << kWidestDigit;

// Beyond those that number the items. The sign and exponent of an f64 tell few elements apart.
constexpr int kExtraBits = 13;

int width_of(Word number) { return std::numeric_limits<Word>::digits - std::countl_zero(number); }

template <class T>
Word key_of(T number) {
  using Bits = BitsOf<T>;
  constexpr Bits kSign = Bits{1} << ((8 * sizeof(T)) - 1);
  const auto bits = std::bit_cast<Bits>(number);
  if constexpr (std::is_floating_point_v<T>) {
    const Bits size = bits & ~kSign, flip = 0 - Bits{bits != size};
    return std::isnan(number) ? ~Bits{0} : kSign + ((size ^ flip) - flip);
  } else {
    return std::is_signed_v<T> ? bits ^ kSign : bits;
  }
}

template <class T>
void make_keys(const Call& call, Index line, Index begin, Index end, Word* keys) {
  const Line<T> numbers = Plane<T>(call, 1)[line];
  const Word flip = call.instruction->upper ? ~Word{0} : 0;
  for (Index i = begin; i < end; ++i) keys[i] = key_of(numbers[i]) ^ flip;
}

// Items that are in the order of their positions, and what it takes to sort them.
struct Run {
  Word* items;
  Word* spare;
  Index count;
  Index* buckets;  // `kMostBuckets` for each part.
  int parts;
};

class RadixSort {
 public:
  RadixSort(const Word* keys, Index count) : keys_(keys), position_bits_(width_of(count - 1)) {}

  [[nodiscard]] Word position(Word item) const { return item & ((Word{1} << position_bits_) - 1); }

  // NOLINTNEXTLINE(misc-no-recursion): each level uses up 18 bits or more.
  void sort(const Run& run) const {
    if (run.count <= kLongestInsertion) return insertion_sort(run);
    const Range range = range_of(run);
    const int bits = width_of(range.most - range.least), count_bits = width_of(run.count - 1);
    if (bits == 0) return;
    const int widest = std::clamp(count_bits, kNarrowestDigit, kWidestDigit);
    const int room = std::min(bits, std::numeric_limits<Word>::digits - position_bits_);
    const auto passes = static_cast<int>(ceil_div(std::min(room, count_bits + kExtraBits), widest));
    const int used = std::min(room, passes * widest);
    const auto digit = static_cast<int>(ceil_div(used, passes));

    Word* from = run.items;
    Word* to = run.spare;
    if (passes % 2 == 1) std::swap(from, to);
    in_parts(run.parts, run.count, [&](Index /*part*/, Index begin, Index end) {
      pack(run.items + begin, from + begin, end - begin, range.least, bits - used);
    });
    for (int pass = 0; pass < passes; ++pass) {
      distribute(run, from, to, position_bits_ + (pass * digit), Index{1} << digit);
      std::swap(from, to);
    }
    if (used < bits) sort_ties(run);
  }

 private:
  struct Range {
    Word least = ~Word{0}, most = 0;
  };

  [[nodiscard]] Word key(Word item) const { return keys_[position(item)]; }

  void insertion_sort(const Run& run) const {
    std::array<Word, kLongestInsertion> keys;
    Word* const items = run.items;
    for (Index i = 0, count = run.count; i < count; ++i) {
      const Word item = items[i], own = key(item);
      Index place = i;
      for (; place > 0 && keys[place - 1] > own; --place) {
        keys[place] = keys[place - 1];
        items[place] = items[place - 1];
      }
      keys[place] = own;
      items[place] = item;
    }
  }

  [[nodiscard]] Range range_of(const Run& run) const {
    in_parts(run.parts, run.count, [&](Index part, Index begin, Index end) {
      Range own;
      for (Index i = begin; i < end; ++i)
        own = {std::min(own.least, key(run.items[i])), std::max(own.most, key(run.items[i]))};
      run.spare[2 * part] = own.least;
      run.spare[(2 * part) + 1] = own.most;
    });
    const auto [least, most] = std::minmax_element(run.spare, run.spare + (Index{2} * run.parts));
    return {*least, *most};
  }

  void pack(const Word* from, Word* to, Index count, Word least, int dropped) const {
    for (Index i = 0; i < count; ++i)
      to[i] = (((key(from[i]) - least) >> dropped) << position_bits_) | position(from[i]);
  }

  // One stable pass. In each bucket, a part's items follow those of the parts before it.
  static void distribute(const Run& run, const Word* from, Word* to, int shift, Index buckets) {
    const auto bucket = [shift, mask = Word(buckets - 1)](Word item) {
      return (item >> shift) & mask;
    };
    in_parts(run.parts, run.count, [&](Index part, Index begin, Index end) {
      Index* const __restrict counts = run.buckets + (part * buckets);
      std::fill_n(counts, buckets, 0);
      for (Index i = begin; i < end; ++i) ++counts[bucket(from[i])];
    });
    const Index all = buckets * run.parts;
    for (Index first = 0, total = 0; first < buckets; ++first) {
      for (Index i = first; i < all; i += buckets) total += std::exchange(run.buckets[i], total);
    }
    in_parts(run.parts, run.count, [&](Index part, Index begin, Index end) {
      Index* const places = run.buckets + (part * buckets);
      const auto own_bucket = bucket;  // A copy, which no store below can change.
      for (Index i = begin; i < end; ++i) to[places[own_bucket(from[i])]++] = from[i];
    });
  }

  // The first item from `i` on that does not tie with the one before it.
  [[nodiscard]] Index end_of_tie(const Run& run, Index i, Index end) const {
    while (i < end && (run.items[i - 1] ^ run.items[i]) >> position_bits_ == 0) ++i;
    return i;
  }

  // NOLINTBEGIN(misc-no-recursion)
  void sort_ties(const Run& run) const {
    std::array<Index, kMostSorters + 1> starts;
    starts[0] = 0;
    for (int part = 1; part <= run.parts; ++part)
      starts[part] =
          end_of_tie(run, std::max(starts[part - 1], run.count * part / run.parts), run.count);
    in_parts(run.parts, run.parts, [&](Index part, Index /*begin*/, Index /*end*/) {
      for (Index first = starts[part], end = starts[part + 1]; first < end;) {
        const Index next = end_of_tie(run, first + 1, end);
        if (next - first > 1) {
          sort({run.items + first, run.spare + first, next - first,
                run.buckets + (part * kMostBuckets), 1});
        }
        first = next;
      }
    });
  }
  // NOLINTEND(misc-no-recursion)

  const Word* keys_;
  int position_bits_;
};

// The words for sorting one line: its keys, its items twice, and the buckets.
Index words_for(Index length) {
  return (3 * length) + (parts_for(kMostSorters, length) * kMostBuckets);
}

void sort_line(const Call& call, Index line, Word* keys, int threads) {
  const Index length = plane_size(call).length;
  const Run run{keys + length, keys + (2 * length), length,
                reinterpret_cast<Index*>(keys + (3 * length)), parts_for(threads, length)};
  const auto make =
      with_real_type(call.operands[1].dtype, []<class T>(T) { return &make_keys<ByteIfBool<T>>; });
  in_parts(run.parts, length, [&](Index /*part*/, Index begin, Index end) {
    make(call, line, begin, end, keys);
    for (Index i = begin; i < end; ++i) run.items[i] = i;
  });
  const RadixSort sorter(keys, length);
  sorter.sort(run);
  const Line<Word> result = Plane<Word>(call, 0)[line];
  in_parts(run.parts, length, [&](Index /*part*/, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) result[i] = sorter.position(run.items[i]);
  });
}

void argsort_plane(const Call& call) {
  const PlaneSize size = plane_size(call);
  const int threads = std::min(call.threads, kMostSorters);
  const int parts = lines_sorted_at_once(call, threads);
  in_parts(parts, size.lines, [&](Index part, Index begin, Index end) {
    Word* const memory = reinterpret_cast<Word*>(call.workspace) + (part * words_for(size.length));
    for (Index line = begin; line < end; ++line) {
      if (size.length >= kSharedLine && interrupted()) return;
      sort_line(call, line, memory, parts == 1 ? threads : 1);
    }
  });
}

}  // namespace

int lines_sorted_at_once(const Call& call, int threads) {
  const auto [lines, length] = plane_size(call);
  if (length >= kSharedLine || call.instruction->row_axis >= 0) return 1;
  return parts_for(static_cast<int>(std::min<Index>({threads, lines, kMostSorters})),
                   lines * length);
}

Workspace prepare_argsort(Call& call, Kernel& kernel) {
  kernel = over_planes(call, argsort_plane);
  return {lines_sorted_at_once(call) * words_for(plane_size(call).length) * Index{sizeof(Word)}};
}

}  // namespace samebits::detail
