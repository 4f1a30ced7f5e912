// Scatters, and reductions of integers.

/// Each of the totals gains one term.
template <Op kOp, class T>
inline void join_terms(T* __restrict totals, const T* __restrict terms, Index count) {
  for (Index i = 0; i < count; ++i) totals[i] = with_term<kOp>(totals[i], terms[i]);
}

/// Whether there are enough lines, side by side in the result and the operand, for vectors to run
/// across them.
template <class T>
bool runs_across(const Plane<T>& results, const Plane<T>& terms, Index lines) {
  return lines >= 4 && results.line_stride == 1 && terms.line_stride == 1;
}

/// Adds the whole lines of terms whose places lie from `begin` up to `end`. They are listed first,
/// so that their memory can be fetched ahead.
template <Op kOp, class T>
void scatter_lines(const Call& call, Index begin, Index end) {
  constexpr Index kBatch = 512, kAhead = 8, kMostFetched = 4 * kCacheLine / sizeof(T);
  const auto [lines, length] = plane_size(call);
  const Plane<T> terms(call, 2);
  const Plane<Index> indices(call, 1);
  const Index limit = call.instruction->limit, pitch = call.instruction->pitch;
  std::array<std::pair<T*, const T*>, kBatch> listed;
  for (Index line = 0; line < lines;) {
    Index count = 0;
    for (; line < lines && count < kBatch; ++line) {
      const Index place = indexed_offset(indices[line][0], limit, 1);
      const bool is_own = static_cast<std::uint64_t>(place - begin) < std::uint64_t(end - begin);
      listed[count] = {call.pointer<T>(0) + ((is_own ? place : 0) * pitch), terms[line].first};
      count += is_own ? 1 : 0;
    }
    for (Index i = 0; i < count; ++i) {
      const auto [next_to, next_from] = listed[std::min(i + kAhead, count - 1)];
      for (Index j = 0; j < std::min(length, kMostFetched); j += kCacheLine / sizeof(T)) {
        __builtin_prefetch(next_to + j);
        __builtin_prefetch(next_from + j);
      }
      join_terms<kOp>(listed[i].first, listed[i].second, length);
    }
  }
}

/// Threads take places of their own, so each place still gets its terms in order.
template <Op kOp, class T>
void scatter_plane(const Call& call) {
  constexpr Index kLeastSharedLine = 8;  // Every thread reads all the indices.
  const auto [lines, length] = joined_plane_size(call);
  const Plane<T> results(call, 0), all_terms(call, 2);
  const Plane<Index> all_indices(call, 1);
  const Index limit = call.instruction->limit, pitch = call.instruction->pitch;
  if (lines > kLanes && length >= kLeastSharedLine && limit > 0 && results.line_stride == 0 &&
      all_indices.stride == 0 && results.stride == 1 && all_terms.stride == 1) {
    return in_parts(
        parts_for(call.threads, lines * length / 4), limit,
        [&](Index, Index begin, Index end) { scatter_lines<kOp, T>(call, begin, end); });
  }
  for (Index line = 0; line < lines; ++line) {
    const Line<T> to = results[line], terms = all_terms[line];
    const Line<Index> indices = all_indices[line];
    if (indices.stride == 0 && to.stride == 1 && terms.stride == 1) {
      if (const Index offset = indexed_offset(indices[0], limit, pitch); offset >= 0)
        join_terms<kOp>(to.first + offset, terms.first, length);
      continue;
    }
    for (Index i = 0; i < length; ++i) {
      const Index offset = indexed_offset(indices[i], limit, pitch);
      if (offset >= 0) (&to[i])[offset] = with_term<kOp>((&to[i])[offset], terms[i]);
    }
  }
}

template <class T>
Workspace prepare_scatter(Call& call, Kernel& kernel) {
  with_scatter_op(call.instruction->op, [&](auto op) {
    kernel = over_planes(call, scatter_plane<op(), KernelType<op(), T>>);
  });
  return {};
}

/// No order can change the result.
template <Op kOp, class T>
void reduce_integers(const Call& call) {
  const auto [lines, length] = plane_size(call);
  const Plane<T> results(call, 0), lefts(call, 1),
      rights(call, call.instruction->operand_count - 1);
  constexpr T kStart = kOp == Op::max ? std::numeric_limits<T>::min() : T{0};
  for (Index line = 0; !call.resume && line < lines; ++line) results[line][0] = kStart;
  if (kOp != Op::dot && runs_across(results, lefts, lines)) {
    for (Index i = 0; i < length; ++i) join_terms<kOp>(results.first, &lefts[0][i], lines);
    return;
  }
  const auto term = [](T a, T b) { return kOp == Op::dot ? with_term<Op::cumprod>(a, b) : a; };
  for (Index line = 0; line < lines; ++line) {
    const Line<T> a = lefts[line], b = rights[line];
    T total = results[line][0];
    if (a.stride == 1 && b.stride == 1) {
      for (Index i = 0; i < length; ++i)
        total = with_term<kOp>(total, term(a.first[i], b.first[i]));
    } else {
      for (Index i = 0; i < length; ++i) total = with_term<kOp>(total, term(a[i], b[i]));
    }
    results[line][0] = total;
  }
}

template <class T>
Workspace prepare_integer_reduction(Call& call, Kernel& kernel) {
  with_op<Op::sum, Op::max, Op::dot>(call.instruction->op, [&](auto op) {
    kernel = over_planes(call, reduce_integers<op(), KernelType<op(), T>>);
  });
  return {};
}
