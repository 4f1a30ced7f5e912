// Running totals. Only a `cumsum` of floats is more than one chain: see backends/running_totals.h.

template <Op kOp, class T>
inline constexpr bool kIsInParts = kOp == Op::cumsum && std::is_floating_point_v<T>;

template <Op kOp, class T>
void run_chain(Line<T> terms, Line<T> totals, Index count) {
  T total = totals[0] = terms[0];
  for (Index i = 1; i < count; ++i) totals[i] = total = with_term<kOp>(total, terms[i]);
}

template <class T>
void add_to_each(T earlier, Line<T> totals, Index count) {
  if (std::abs(totals.stride) != 1) {
    for (Index i = 0; i < count; ++i) totals[i] += earlier;
    return;
  }
  T* const first = std::min(&totals[0], &totals[count - 1]);
  for (Index i = 0; i < count; ++i) first[i] += earlier;
}

/// A block is the second level of parts, and stays in the first-level cache.
inline constexpr Index kCumsumBlock = kCumsumChain * kCumsumChain;

/// The running sums of one block by itself. Returns the last.
template <class T>
T sum_block(Line<T> terms, Line<T> totals, Index count) {
  constexpr Index kChains = 4;  // At once, so that none waits for its last addition.
  Index start = 0;
  for (; start + (kChains * kCumsumChain) <= count; start += kChains * kCumsumChain) {
    std::array<T, kChains> sums;
    sums.fill(-T{0});
    for (Index i = start; i < start + kCumsumChain; ++i) {
#pragma GCC unroll 4
      for (Index k = 0; k < kChains; ++k)
        totals[i + (k * kCumsumChain)] = sums[k] += terms[i + (k * kCumsumChain)];
    }
  }
  for (; start < count; start += kCumsumChain) {
    run_chain<Op::cumsum>(terms.from(start), totals.from(start),
                          std::min(kCumsumChain, count - start));
  }
  for (start = kCumsumChain; start < count; start += kCumsumChain)
    add_to_each(totals[start - 1], totals.from(start), std::min(kCumsumChain, count - start));
  return totals[count - 1];
}

/// What the blocks so far add to the next: at each level, the sum of the parts before its own.
template <class T>
class EarlierBlocks {
 public:
  void add_to(Line<T> totals, Index count) const {
    for (Index level = 0, part = blocks_; part > 0; ++level, part /= kCumsumChain) {
      if (part % kCumsumChain > 0) add_to_each(sums_[level], totals, count);
    }
  }

  void push(T sum) {
    for (Index level = 0, part = blocks_++;; ++level, part /= kCumsumChain) {
      sum = sums_[level] = part % kCumsumChain == 0 ? sum : sums_[level] + sum;
      if ((part + 1) % kCumsumChain > 0) return;
    }
  }

 private:
  std::array<T, 9> sums_{};  // Enough for 2^63 terms.
  Index blocks_ = 0;
};

/// With several threads, it goes over the line twice, and `sums` has room for each block's.
template <class T>
void sum_line(Line<T> terms, Line<T> totals, Index count, int threads, T* sums) {
  const Index blocks = ceil_div(count, kCumsumBlock);
  const auto size = [=](Index block) {
    return std::min(kCumsumBlock, count - (block * kCumsumBlock));
  };
  const auto sum = [=](Index block) {
    return sum_block(terms.from(block * kCumsumBlock), totals.from(block * kCumsumBlock),
                     size(block));
  };
  if (threads > 1) {
    in_parts(threads, blocks, [&](Index /*part*/, Index begin, Index end) {
      for (Index block = begin; block < end; ++block) sums[block] = sum(block);
    });
  }
  in_parts(threads, blocks, [&](Index /*part*/, Index begin, Index end) {
    EarlierBlocks<T> earlier;
    for (Index block = 0; block < end; ++block) {
      const T own = threads > 1 ? sums[block] : sum(block);
      if (block >= begin) earlier.add_to(totals.from(block * kCumsumBlock), size(block));
      earlier.push(own);
    }
  });
}

/// For `width` lines side by side, of which these are the first.
template <Op kOp, class T>
// NOLINTNEXTLINE(misc-no-recursion)
void run_across(Line<T> terms, Line<T> totals, Index count, Index width) {
  if (!kIsInParts<kOp, T> || count <= kCumsumChain) {
    for (Index i = 0; i < count; ++i) {
      std::memcpy(&totals[i], &terms[i], width * sizeof(T));
      if (i > 0) join_terms<kOp>(&totals[i], &totals[i - 1], width);
    }
    return;
  }
  const Index part = cumsum_part(count);
  for (Index start = 0; start < count; start += part) {
    const Index end = std::min(count, start + part);
    run_across<kOp>(terms.from(start), totals.from(start), end - start, width);
    for (Index i = start; start > 0 && i < end; ++i)
      join_terms<kOp>(&totals[i], &totals[start - 1], width);
  }
}

template <Op kOp, class T>
void cumulate_lines(const Call& call, Index begin, Index end, int threads) {
  const Index length = plane_size(call).length;
  Plane<T> results(call, 0), terms(call, 1);
  for (Plane<T>* const plane : {&results, &terms}) {
    if (!call.instruction->upper) break;
    plane->first += (length - 1) * plane->stride;
    plane->stride = -plane->stride;
  }
  if (runs_across(results, terms, end - begin)) {
    constexpr Index kStrip = 512;  // A chain of these stays in the second-level cache.
    for (Index line = begin; line < end; line += kStrip)
      run_across<kOp>(terms[line], results[line], length, std::min(kStrip, end - line));
    return;
  }
  for (Index line = begin; line < end; ++line) {
    if constexpr (kIsInParts<kOp, T>) {
      if (length > kCumsumChain) {
        sum_line(terms[line], results[line], length, threads, reinterpret_cast<T*>(call.workspace));
        continue;
      }
    }
    run_chain<kOp>(terms[line], results[line], length);
  }
}

/// The threads take lines of their own if there are enough, and otherwise share each.
inline void share_lines(const Call& call, void (*run)(const Call&, Index, Index, int)) {
  const auto [lines, length] = plane_size(call);
  const int threads = parts_for(call.threads, lines * length / 4);
  if (lines < threads && call.instruction->op == Op::cumsum && is_float(call.instruction->dtype))
    return run(call, 0, lines, parts_for(threads, length / 4));
  in_parts(static_cast<int>(std::min<Index>(threads, lines)), lines,
           [&](Index /*part*/, Index begin, Index end) { run(call, begin, end, 1); });
}

template <Op kOp, class T>
void cumulate_plane(const Call& call) {
  share_lines(call, cumulate_lines<kOp, T>);
}

template <class T>
Workspace prepare_sequence(Call& call, Kernel& kernel) {
  if (call.instruction->op == Op::argsort) return prepare_argsort(call, kernel);
  if constexpr (std::is_floating_point_v<T>) {
    if (call.instruction->op == Op::sort) return prepare_sort<T>(call, kernel);
  }
  with_op<Op::cumsum, Op::cumprod, Op::cummax>(call.instruction->op, [&](auto op) {
    kernel = over_planes(call, cumulate_plane<op(), KernelType<op(), T>>);
  });
  return {ceil_div(plane_size(call).length, kCumsumBlock) * Index{sizeof(T)}};
}
