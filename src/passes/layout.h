// Where the elements of a value lie, relative to its first.
#pragma once

#include "passes/plan.h"

namespace samebits::detail {

PerAxis row_major(const Shape& shape);

/// Whether a stage's rows lie outermost: for products of a matrix each, or because most are wide.
bool keeps_rows_whole(const Plan& plan, int stage, const std::vector<bool>& has_any_layout);

/// For each value, whether it exists whole and yet may be laid out as a tile is.
std::vector<bool> find_free_layouts(const Plan& plan);

/// Lays out one tile of a streamed value, and returns its size in bytes. With `whole_rows`, each
/// row's elements lie together.
Index lay_out_tile(const Plan& plan, Value& value, Index tile, bool whole_rows);

/// Derives a view's place and strides from its operand's.
void lay_out_view(const Value& from, Value& view);

}  // namespace samebits::detail
