#include "learn/predict.h"

#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "learn/linear.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {

Predictions predict_table(const ModelState& model, Table& table, Output output) {
  // An array's columns are known by position. It has either the model's columns, in order, or all
  // those of the array that the model was fitted to, whose names it then shares.
  if (!table.has_header() && table.width() != model.array_width) {
    if (table.width() != std::ssize(model.columns)) {
      fail("{}: the array has {}, but the model takes {}", table.source,
           counted(table.width(), "column"), model.columns.size());
    }
    std::ranges::transform(model.columns, table.names.begin(), &InputColumn::name);
  }
  return predict_columns(model, table, model.columns, output);
}

Predictions predict_columns(const ModelState& model, Table& table, const InputColumns& columns,
                            Output output) {
  const DefaultFloatMode mode;
  const DType dtype = model.dtype();
  const std::vector<Index> rows = all_rows(table);
  if (model.refuses_missing) {
    forbid_missing(table, locate_columns(table, columns), rows,
                   "The model was fitted with --missing error.");
  }
  const EncodedFeatures encoded = encode_features(table, columns, rows, dtype);
  Tensor x =
      stored(context().backend->adopt(encoded.matrix), dtype, {table.rows, model.inputs()}, 0);
  if (const auto cells = describe_cells(columns, encoded.missing, "missing value");
      !cells.empty()) {
    warn("filled " + cells + " with the training mean");
    x = if_nan(x, constant(dtype, {1, model.inputs()}, model.fill), x);
  }
  if (const auto cells = describe_cells(columns, encoded.unknown, "cell"); !cells.empty()) {
    warn("counted " + cells + " as no level: the model was not fitted with these values");
  }
  const Affine layer{constant(dtype, model.weights.shape, model.weights.values),
                     constant(dtype, {model.outputs(), 1}, model.intercepts.values)};
  const Tensor result = transform(*model.objective, layer(x), output);
  return {result.shape()[1], values_of(result)};
}

}  // namespace samebits::detail
