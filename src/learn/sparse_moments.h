// The columns of sparse rows. Each moment is a product with the entries, and each result is a row.
#pragma once

#include "learn/column_moments.h"
#include "samebits/ops.h"

namespace samebits::detail {

/// `fills` stand in for NaN, and any other entry is multiplied by `factors` and then gets
/// `addends`. Each is a row, or one number.
Tensor with_entries(const Tensor& x, const Term& fills, const Term& factors,
                    const Term& addends = 0.0);

/// The share of the rows that have an entry in each column, stored. It is 1 only if all do.
Tensor entry_shares(const Tensor& x);

/// Weighted, of the values that are not missing.
Tensor sparse_means(const Dataset& data);

/// The part of `prepare_features` for sparse rows. `kept` is 0 for base levels, or is empty. A
/// column that is far from zero beside its spread has an entry in every row, so it alone can be
/// centred.
ColumnMoments prepare_sparse(Dataset& data, const Tensor& mean, const Tensor& kept,
                             double total_weight, bool centre);

}  // namespace samebits::detail
