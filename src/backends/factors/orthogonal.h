// The factorisations with orthogonal factors. The host and a GPU compile this same code.
#pragma once

#include "backends/factors/spectra.h"
#include "graph/primitives.h"

namespace samebits::detail {

template <class T>
class QrFactoriser {
 public:
  SAMEBITS_DEVICE QrFactoriser(Scratch& scratch, Index rows, Index columns, Index vectors)
      : reflectors_(scratch, std::min(rows, columns), rows, std::max(columns, vectors)) {}

  SAMEBITS_DEVICE void run(const Algebra<T>& algebra, const Matrix<T>& a,
                           const Matrix<T>& packed) const {
    const Matrix<T> factors = packed.band(0, a.columns), taus = packed.row(a.columns);
    const Matrix<T> q = packed.from(a.columns + 1, 0);
    factors.assign(a.transposed());
    if (std::isnan(largest_magnitude(factors)))
      return packed.fill(std::numeric_limits<T>::quiet_NaN());
    taus.fill(0);
    reflectors_.factorise(algebra, factors, taus.data);
    if (q.rows > 0) reflectors_.form(algebra, factors, taus.data, q);
  }

 private:
  Reflectors<T> reflectors_;
};

/// Calls `visit` with the factoriser of `qr`, `eigh` or `svd`, which takes its memory from
/// `scratch`.
template <class T, class Visit>
SAMEBITS_DEVICE void with_orthogonal_factoriser(Op op, Scratch& scratch, Index rows, Index columns,
                                                Index vectors, const Visit& visit) {
  if (op == Op::qr) return visit(QrFactoriser<T>(scratch, rows, columns, vectors));
  if (op == Op::eigh) return visit(EighFactoriser<T>(scratch, rows, vectors));
  visit(SvdFactoriser<T>(scratch, rows, columns, vectors));
}

}  // namespace samebits::detail
