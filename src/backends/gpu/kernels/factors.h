// `qr`, `eigh` and `svd`, by the host's own code. A thread has a whole matrix.
#pragma once

#include "backends/factors/orthogonal.h"
#include "backends/factors/plain_kernels.h"
#include "backends/gpu/kernels/crew.h"
#include "backends/gpu/kernels/reduce.h"

namespace samebits::detail {

template <class T>
struct Algebra {
  static constexpr Index kShareUnit = 1;

  template <class Body>
  SAMEBITS_DEVICE void share(Index extent, Index /*unit*/, Index /*work*/, const Body& body) const {
    body(*this, 0, extent);
  }

  SAMEBITS_DEVICE void subtract_product(const Matrix<T>& c, const Matrix<T>& a,
                                        const Matrix<T>& b) const {
    subtract_plainly(c, a, b);
  }

  SAMEBITS_DEVICE void rotate(const Matrix<T>& rows, const Rotation<T>* rotations) const {
    rotate_plainly(rows, rotations);
  }

  static SAMEBITS_DEVICE bool interrupted() { return false; }

  [[nodiscard]] SAMEBITS_DEVICE T dot(const Matrix<T>& x, const Matrix<T>& y) const {
    return dot_of(x.data, y.data, x.columns);
  }

 private:
  static SAMEBITS_APART T dot_of(const T* x, const T* y, Index count) {
    scalar::Registers<T, kMaxTreeDepth> stack;
    stack[0] = 0;
    const auto line = [](const T* first) {
      return gpu::Line<T>{reinterpret_cast<std::byte*>(const_cast<T*>(first)), sizeof(T), {}};
    };
    const gpu::Terms<T> terms{{Op::dot, {}}, true, line(x), line(y)};
    const auto compute = [&](Index leaf, int slot) {
      stack[slot] = terms.in_lanes(leaf * kLeaf, std::min(count, (leaf + 1) * kLeaf));
    };
    walk_tree(ceil_div(count, kLeaf), compute, [&](int slot) { stack[slot] += stack[slot + 1]; });
    return stack[0];
  }
};

namespace gpu {

/// There are `spans` crews, each with its own room in window 2, of which one member works. `terms`
/// and `limit` are the packed result's rows and columns.
template <class T>
SAMEBITS_FORCED void factor(const Task& task) {
  const Job& job = task.job;
  const Crew crew(task);
  if (crew.member != 0 || crew.number >= job.spans) return;
  const Window& room = task.window(2);
  Scratch scratch(task.element(room, 0, 0) + (crew.number * room.term_stride));
  const auto run = [&](auto factoriser) {
    for (Index number = crew.number; number < batch_of(job); number += job.spans) {
      const Plane<T> a = task.plane<T>(1, number);
      T* const result = &task.plane<T>(0, 0)(0, 0) + (number * job.terms * job.limit);
      constexpr Index kItem = sizeof(T);
      factoriser.run(
          Algebra<T>(),
          {&a(0, 0), job.extent[1], job.extent[0], a.row_stride / kItem, a.column_stride / kItem},
          {result, job.terms, job.limit, job.limit});
    }
  };
  with_orthogonal_factoriser<T>(job.op, scratch, job.extent[1], job.extent[0],
                                static_cast<Index>(job.number), run);
}

}  // namespace gpu
}  // namespace samebits::detail
