#include "backends/host/factors/factors.h"

#include "backends/factors/orthogonal.h"
#include "backends/host/factors/elimination.h"
#include "ops/factorisations.h"

namespace samebits::detail {
namespace {

// Calls `visit` with the instruction's factoriser, which takes its memory from `scratch`.
template <class T, class Visit>
void with_factoriser(const Call& call, Scratch& scratch, const Visit& visit) {
  const Index rows = call.extent[1], columns = call.extent[2];
  const auto vectors = static_cast<Index>(call.instruction->number);
  switch (call.instruction->op) {
    case Op::solve:
      return visit(Eliminator<T>(scratch, rows, columns));
    case Op::lu:
      return visit(LuFactoriser<T>(scratch, rows, columns));
    default:
      return with_orthogonal_factoriser<T>(call.instruction->op, scratch, rows, columns, vectors,
                                           visit);
  }
}

template <class T>
Index bytes_for_one(const Call& call) {
  Scratch scratch;
  with_factoriser<T>(call, scratch, [](const auto& /*factoriser*/) {});
  return scratch.bytes();
}

// Matrices of a batch that are factored at one time each need a workspace.
Index workspace_count(const Call& call, Index bytes) {
  constexpr Index kMostCopies = 64, kMostBytes = Index{32} << 20;
  return std::min(call.extent[0], std::clamp<Index>(kMostBytes / bytes, 1, kMostCopies));
}

// Calls `body(algebra, task, first, end)` on at most `most_tasks` runs of the batch. With only one,
// the threads share each matrix.
template <class T, class Body>
void share_batch(const Call& call, const MatrixKernels<T>& kernels, Index most_tasks,
                 const Body& body) {
  const Index batch = call.extent[0];
  const Index work =
      batch * call.extent[1] * (call.extent[1] + call.extent[2]) * (call.extent[1] + 32) / 2;
  const Index tasks = std::min({Index{call.threads}, batch, most_tasks, work / kWorkPerThread});
  if (tasks < 2) return body(Algebra<T>{&kernels, call.threads}, 0, 0, batch);
  parallel_for(call.threads, tasks, [&](Index task, int /*worker*/) {
    body(Algebra<T>{&kernels, 1}, task, batch * task / tasks, batch * (task + 1) / tasks);
  });
}

template <class T>
Matrix<T> matrix_in(const Call& call, int operand, Index number, Index rows, Index columns) {
  return {call.pointer<T>(operand) + (number * call.stride(operand, 0)), rows, columns,
          call.stride(operand, 1), call.stride(operand, 2)};
}

// The result of an untiled instruction is dense and row-major.
template <class T>
Matrix<T> result_in(const Call& call, Index number, Index rows, Index columns) {
  return {call.pointer<T>(0) + (number * rows * columns), rows, columns, columns};
}

}  // namespace

template <class T>
void run_triangular_solve(const Call& call, const MatrixKernels<T>& kernels) {
  const Index size = call.extent[1], sides = call.extent[2];
  const auto run = [&](const Algebra<T>& algebra, Index /*task*/, Index first, Index end) {
    for (Index number = first; number < end && !interrupted(); ++number) {
      Matrix<T> a = matrix_in<T>(call, 1, number, size, size);
      Matrix<T> x = result_in<T>(call, number, size, sides);
      x.assign(matrix_in<T>(call, 2, number, size, sides));
      if (call.instruction->upper) {
        a = a.flipped().transposed().flipped().transposed();
        x = x.flipped();
      }
      substitute_forward(algebra, a, x, call.instruction->number != 0);
    }
  };
  share_batch(call, kernels, call.extent[0], run);
}

template <class T>
void run_factorisation(const Call& call, const MatrixKernels<T>& kernels) {
  const Index rows = call.extent[1], columns = call.extent[2];
  const Index bytes = bytes_for_one<T>(call);
  const auto run = [&](const Algebra<T>& algebra, Index task, Index first, Index end) {
    Scratch scratch(call.workspace + (task * bytes));
    with_factoriser<T>(call, scratch, [&](auto factoriser) {
      for (Index number = first; number < end && !interrupted(); ++number) {
        if constexpr (std::is_same_v<decltype(factoriser), Eliminator<T>>) {
          factoriser.run(algebra, matrix_in<T>(call, 1, number, rows, rows),
                         matrix_in<T>(call, 2, number, rows, columns),
                         result_in<T>(call, number, rows, columns));
        } else {
          const PackedExtents packed = packed_extents(call.instruction->op, rows, columns,
                                                      static_cast<Index>(call.instruction->number));
          factoriser.run(algebra, matrix_in<T>(call, 1, number, rows, columns),
                         result_in<T>(call, number, packed.rows, packed.columns));
        }
      }
    });
  };
  share_batch(call, kernels, workspace_count(call, bytes), run);
}

template <class T>
Index factorisation_bytes(const Call& call) {
  const Index bytes = bytes_for_one<T>(call);
  return bytes * workspace_count(call, bytes);
}

template void run_triangular_solve(const Call&, const MatrixKernels<double>&);
template void run_triangular_solve(const Call&, const MatrixKernels<float>&);
template void run_factorisation(const Call&, const MatrixKernels<double>&);
template void run_factorisation(const Call&, const MatrixKernels<float>&);
template Index factorisation_bytes<double>(const Call&);
template Index factorisation_bytes<float>(const Call&);

}  // namespace samebits::detail
