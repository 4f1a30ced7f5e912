// Triangular solves and the factorisations, written once for every back end on the host.
#pragma once

#include "backends/host/factors/matrix.h"
#include "backends/host/kernels.h"

namespace samebits::detail {

template <class T>
void run_triangular_solve(const Call& call, const MatrixKernels<T>& kernels);
template <class T>
void run_factorisation(const Call& call, const MatrixKernels<T>& kernels);
template <class T>
Workspace prepare_factorisation(Call& call, Kernel& kernel);

/// Gives them to a set that has its `span_dots`. `kSolve` is its kernel for `Op::solve`, which
/// gets room for one matrix.
template <class T, auto kSubtractProduct, auto kRotate, Kernel kSolve>
void add_factorisations(const KernelSet& set, TypedKernels& kernels) {
  static const MatrixKernels<T> own{kSubtractProduct, kRotate, std::get<SpanDot<T>>(set.span_dots)};
  kernels[Kind::factor] = {[](const Call& call) { run_factorisation(call, own); },
                           prepare_factorisation<T>};
  kernels[Kind::solve] = {kSolve, [](Call& call, Kernel& kernel) -> Workspace {
                            if (call.instruction->op == Op::solve)
                              return {call.extent[1] * call.extent[1] * Index{sizeof(T)}};
                            kernel = [](const Call& each) { run_triangular_solve(each, own); };
                            return {};
                          }};
}

}  // namespace samebits::detail
