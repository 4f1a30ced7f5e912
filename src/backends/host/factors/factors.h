// Triangular solves and the factorisations, written once for every back end on the host.
#pragma once

#include "backends/host/factors/algebra.h"
#include "backends/host/kernels.h"

namespace samebits::detail {

template <class T>
void run_triangular_solve(const Call& call, const MatrixKernels<T>& kernels);
template <class T>
void run_factorisation(const Call& call, const MatrixKernels<T>& kernels);
template <class T>
Index factorisation_bytes(const Call& call);

/// Gives them to a set that has its `span_dots`.
template <class T, auto kSubtractProduct, auto kRotate>
void add_factorisations(const KernelSet& set, TypedKernels& kernels) {
  static const MatrixKernels<T> own{kSubtractProduct, kRotate, std::get<SpanDot<T>>(set.span_dots)};
  kernels[Kind::factor] =
      kernels[Kind::solve] = {[](const Call& call) { run_factorisation(call, own); },
                              [](Call& call, Kernel& kernel) -> Workspace {
                                if (call.instruction->op != Op::solve_triangular)
                                  return {factorisation_bytes<T>(call)};
                                kernel = [](const Call& each) { run_triangular_solve(each, own); };
                                return {};
                              }};
}

}  // namespace samebits::detail
