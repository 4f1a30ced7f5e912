#include "learn/predict.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "learn/sparse_moments.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// Products with them take the leaves of a dense one, and so give its bits.
Tensor sparse_features(const EncodedFeatures& encoded, Index rows, Index width, DType dtype) {
  const Index entries = encoded.entry_columns.bytes / size_of(DType::i32);
  return sparse_rows(stored(encoded.matrix, DType::i64, {rows, 2}, 0),
                     stored(encoded.entry_columns, DType::i32, {entries}),
                     stored(encoded.entry_values, dtype, {entries}), width, {kLeaf, kLeaf});
}

void add_counts(std::vector<Index>& totals, const std::vector<Index>& counts) {
  totals.resize(counts.size());
  std::ranges::transform(totals, counts, totals.begin(), std::plus());
}

void check_width(const Table& table, Index width, const ModelState& model) {
  if (width == model.inputs()) return;
  fail("{}: the array has {}, but the model takes {}", table.source, counted(width, "column"),
       model.inputs());
}

}  // namespace

Predictions Predictor::predict(Table& table, std::span<const Index> rows,
                               std::span<const double> offsets) {
  const DefaultFloatMode mode;
  const DType dtype = model_.dtype();
  const Shape row = {1, model_.inputs()};
  const bool sparse = are_sparse(columns_);
  if (sparse && !std::exchange(told_of_host_, true)) host_context("a prediction from sparse rows");
  const UsingContext scope(sparse ? host_context() : context());
  const Index count = std::ssize(rows);
  if (!table.sparse && (model_.refuses_missing || model_.takes_run())) {
    forbid_missing(table, locate_columns(table, columns_), rows,
                   model_.takes_run() ? "The model was fitted to sparse data."
                                      : "The model was fitted with --missing error.");
  }
  const EncodedFeatures encoded = encode_features(table, columns_, rows, dtype, sparse);
  add_counts(missing_, encoded.missing);
  add_counts(unknown_, encoded.unknown);
  if (first_unknown_.empty()) first_unknown_ = encoded.first_unknown;
  Tensor x = sparse ? sparse_features(encoded, count, row[1], dtype)
                    : stored(moved_to(context().backend->memory(), encoded.matrix), dtype,
                             {count, row[1]}, 0);
  if (std::ranges::max(encoded.missing) > 0) {
    const Tensor fill = constant(model_.fill, row, dtype);
    x = sparse ? with_entries(x, fill, 1.0) : if_nan(x, fill, x);
  }
  Tensor margin = forward(model_.network(), model_.affines(dtype), x).output;
  if (!offsets.empty()) margin = margin + from_values(offsets, dtype, {count, 1}, 0);
  const Tensor result = transform(model_.objective, margin, output_);
  return {result.shape()[1], values_of(sparse ? result : in_memory({result})[0])};
}

Predictions Predictor::of_table(Table& table, std::span<const Index> rows) {
  const DefaultFloatMode mode;
  apply_missing_marks(table, na_);
  const auto offsets = [&] {
    return model_.offsets.read(table, rows, model_.dtype(), model_.objective.link == Link::log);
  };
  if (table.sparse || model_.takes_run()) return of_features(table, rows, offsets());
  // An array's columns are known by position. It has either the model's columns, in order, or all
  // those of the array that the model was fitted to, whose names it then shares.
  if (!table.named && table.width() != model_.array_width) {
    const bool has_offsets = !model_.offsets.offset.empty() || !model_.offsets.exposure.empty();
    if (has_offsets || table.width() != std::ssize(model_.columns)) {
      fail("{}: the array has {}, but the model takes {}", table.source,
           counted(table.width(), "column"),
           has_offsets && model_.array_width > 0 ? std::to_string(model_.array_width)
           : has_offsets                         ? "named columns"
                                                 : std::to_string(model_.columns.size()));
    }
    std::ranges::transform(model_.columns, table.names.begin(), &InputColumn::name);
  }
  if (columns_.empty()) columns_ = model_.columns;
  return predict(table, rows, offsets());
}

Predictions Predictor::of_features(Table& table, std::span<const Index> rows,
                                   std::span<const double> offsets) {
  columns_.clear();
  if (table.sparse) {
    // In LIBSVM text an index is a name, and in a matrix it is a position.
    const bool by_name = !table.sparse->has_width;
    has_index_zero_ = has_index_zero_ || table.sparse->starts_at_zero();
    if (!by_name) check_width(table, table.sparse->width, model_);
    if (by_name && !model_.takes_run() && model_.array_width != model_.inputs())
      fail("{}: it is LIBSVM text, but the model takes named columns", table.source);
    columns_.push_back(
        {.name = "x", .first = by_name ? model_.columns[0].first : 0, .count = model_.inputs()});
  } else if (table.named && model_.takes_run()) {
    for (std::string& name : feature_names(model_.columns)) columns_.push_back({std::move(name)});
  } else {
    check_width(table, table.width(), model_);
    for (const std::string& name : table.names) columns_.push_back({name});
  }
  return predict(table, rows, offsets);
}

void Predictor::report() const {
  if (columns_[0].is_run() && columns_[0].first == 0 && !has_index_zero_) {
    warn(
        "the LIBSVM text has no index 0, but the model's features begin with x0: if the text "
        "counts from 1, every feature is misread");
  }
  warn_of_missing(columns_, missing_, "the training mean");
  const std::string cells = describe_cells(columns_, unknown_, "cell");
  if (cells.empty()) return;
  warn(columns_[0].is_run()
           ? "left out " + counted(unknown_[0], "value") +
                 " of indices that the model was not fitted with"
           : "counted " + cells +
                 " as no level: the model was not fitted with these values, such as " +
                 first_unknown_);
}

}  // namespace samebits::detail
