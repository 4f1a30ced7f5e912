#include "learn/selection.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "data/features.h"
#include "data/libsvm.h"
#include "learn/offsets.h"

namespace samebits::detail {
namespace {

ColumnRef find_target(const Sources& sources, const FitOptions& options) {
  const Table& data = *sources.data;
  if (sources.labels && !options.target.empty()) refuse_two_targets();
  if (sources.labels) return {sources.labels.get(), 0};
  if (options.target.empty() && data.sparse && !data.sparse->has_width)
    return {&data, data.require(kLibsvmLabel, "the target")};
  if (options.target.empty() && !data.named) {
    fail("{}: there are no labels\nPass --labels FILE.npy.", data.source);
  }
  if (options.target.empty()) {
    fail("{}: there is no target\nPass --target with one of {}.", data.source,
         quote_list(data.names));
  }
  return {&data, data.require(options.target, "--target")};
}

std::optional<ColumnRef> find_weight(const Sources& sources, ColumnRef target,
                                     const FitOptions& options) {
  if (sources.weights && !options.weight.empty())
    fail("give either a weight column or weights, not both");
  if (sources.weights) return ColumnRef{sources.weights.get(), 0};
  if (options.weight.empty()) return std::nullopt;
  const Index column = sources.data->require(options.weight, "--weight");
  if (!sources.labels && column == target.index)
    fail("the target cannot be the --weight column too");
  return ColumnRef{sources.data.get(), column};
}

std::vector<Index> find_features(const Table& data, ColumnRef target,
                                 const std::optional<ColumnRef>& weight,
                                 const FitOptions& options) {
  if (data.sparse &&
      !(options.ignore.empty() && options.categorical.empty() && options.base.empty()))
    fail("{}: sparse data takes no --ignore, --categorical or --base", data.source);
  std::vector<bool> left_out(data.width());
  for (const std::string& name : options.ignore) left_out[data.require(name, "--ignore")] = true;
  for (const Index i : OffsetColumns{options.offset, options.exposure}.locate(data)) {
    if (target.table == &data && i == target.index)
      fail("the target cannot be an offset or an exposure too");
    left_out[i] = true;
  }
  if (target.table == &data) left_out[target.index] = true;
  if (weight && weight->table == &data) left_out[weight->index] = true;
  std::vector<Index> positions;
  if (data.sparse) return positions;
  for (Index i = 0; i < data.width(); ++i) {
    if (!data.names[i].empty() && !left_out[i]) positions.push_back(i);
  }
  if (positions.empty()) fail("{}: no column is left to learn from", data.source);
  return positions;
}

bool has_missing_entry(const SparseCells& cells, Index row) {
  const double* const values = cells.values.as<double>();
  return std::any_of(values + cells.starts[row], values + cells.starts[row + 1],
                     [](double value) { return std::isnan(value); });
}

}  // namespace

Selection::Selection(const Sources& sources, const FitOptions& options)
    : target(find_target(sources, options)),
      weight(find_weight(sources, target, options)),
      features(find_features(*sources.data, target, weight, options)),
      declared(sources.data->width()),
      rows(all_rows(*sources.data)) {
  const Table& data = *sources.data;
  for (const std::string& name : options.categorical)
    declared[data.require(name, "--categorical")] = true;
  std::vector<ColumnRef> never_filled = {target};
  if (weight) {
    never_filled.push_back(*weight);
    weightless = std::erase_if(rows, [&](Index row) {
      const double value = require_number(*weight, row, options.dtype);
      if (value < 0) fail("{}: the weight is {}, but must be 0 or more", weight->place(row), value);
      return value == 0;
    });
  }
  for (const Index i : OffsetColumns{options.offset, options.exposure}.locate(data)) {
    never_filled.push_back({&data, i});
  }
  if (options.missing == "drop") {
    incomplete = std::erase_if(rows, [&](Index row) {
      return (data.sparse && has_missing_entry(*data.sparse, row)) ||
             std::ranges::any_of(never_filled, [&](auto c) { return std::isnan(c.number(row)); }) ||
             std::ranges::any_of(features,
                                 [&](Index i) { return std::isnan(data.number(row, i)); });
    });
  }
  for (const ColumnRef& column : never_filled) {
    forbid_missing(
        *column.table, {&column.index, 1}, rows,
        "A target, weight or offset is never filled in: correct it, or pass --missing drop.");
  }
  if (options.missing == "error") {
    forbid_missing(data, features, rows, "Correct it, or pass --missing mean or --missing drop.");
  }
}

}  // namespace samebits::detail
