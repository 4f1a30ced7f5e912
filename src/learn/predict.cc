#include "learn/predict.h"

#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

Predictions predict_columns(const ModelState& model, Table& table, const InputColumns& columns,
                            std::span<const double> offsets, Output output) {
  const DefaultFloatMode mode;
  const DType dtype = model.dtype();
  const std::vector<Index> rows = all_rows(table);
  if (model.refuses_missing) {
    forbid_missing(table, locate_columns(table, columns), rows,
                   "The model was fitted with --missing error.");
  }
  const EncodedFeatures encoded = encode_features(table, columns, rows, dtype);
  Tensor x = stored(moved_to(context().backend->memory(), encoded.matrix), dtype,
                    {table.rows, model.inputs()}, 0);
  if (const auto cells = describe_cells(columns, encoded.missing, "missing value");
      !cells.empty()) {
    warn("filled " + cells + " with the training mean");
    x = if_nan(x, constant(model.fill, {1, model.inputs()}, dtype), x);
  }
  if (const auto cells = describe_cells(columns, encoded.unknown, "cell"); !cells.empty()) {
    warn("counted " + cells + " as no level: the model was not fitted with these values");
  }
  Tensor margin = forward(model.network(), model.affines(dtype), x).output;
  if (!offsets.empty()) margin = margin + from_values(offsets, dtype, {table.rows, 1}, 0);
  const Tensor result = transform(model.objective, margin, output);
  return {result.shape()[1], values_of(in_memory({result})[0])};
}

}  // namespace

Predictions predict_table(const ModelState& model, Table& table, Output output) {
  // An array's columns are known by position. It has either the model's columns, in order, or all
  // those of the array that the model was fitted to, whose names it then shares.
  if (!table.named && table.width() != model.array_width) {
    const bool offsets = !model.offsets.offset.empty() || !model.offsets.exposure.empty();
    if (offsets || table.width() != std::ssize(model.columns)) {
      fail("{}: the array has {}, but the model takes {}", table.source,
           counted(table.width(), "column"),
           offsets && model.array_width > 0 ? std::to_string(model.array_width)
           : offsets                        ? "named columns"
                                            : std::to_string(model.columns.size()));
    }
    std::ranges::transform(model.columns, table.names.begin(), &InputColumn::name);
  }
  const DefaultFloatMode mode;
  const std::vector<double> offsets = model.offsets.read(table, all_rows(table), model.dtype());
  return predict_columns(model, table, model.columns, offsets, output);
}

Predictions predict_features(const ModelState& model, Table& table, std::span<const double> offsets,
                             Output output) {
  InputColumns columns;
  for (const std::string& name : table.names) columns.push_back({name});
  return predict_columns(model, table, columns, offsets, output);
}

}  // namespace samebits::detail
