#include "learn/dataset.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "data/hash.h"
#include "data/survey.h"
#include "learn/model_state.h"
#include "learn/offsets.h"
#include "learn/target.h"
#include "ops/ops.h"
#include "runtime/context.h"

namespace samebits::detail {
namespace {

// With fewer rows, any text column has about as many levels as rows.
constexpr Index kRowsToJudgeIdentifiers = 20;

ColumnRef only_column(const Table& table, const Table& data) {
  if (table.width() != 1 || table.rows != data.rows) {
    fail("{}: it has {} of {}, but must have one value for each of the {} of {}", table.source,
         counted(table.rows, "row"), counted(table.width(), "column"), counted(data.rows, "row"),
         data.source);
  }
  return {&table, 0};
}

ColumnRef find_target(const Sources& sources, const FitOptions& options) {
  const Table& data = sources.data;
  if (sources.labels && !options.target.empty()) fail("give either --target or --labels, not both");
  if (sources.labels && sources.classes && sources.labels->rows == data.rows)
    return {&*sources.labels, 0};
  if (sources.labels) return only_column(*sources.labels, data);
  if (options.target.empty() && !data.named) {
    fail("{}: there are no labels\nPass --labels FILE.npy.", data.source);
  }
  if (options.target.empty()) {
    fail("{}: there is no target\nPass --target with one of {}.", data.source,
         quote_list(data.names));
  }
  return {&data, data.require(options.target, "--target")};
}

std::optional<ColumnRef> find_weight(const Sources& sources, const FitOptions& options) {
  if (options.weight.empty()) {
    return sources.weights ? std::optional(only_column(*sources.weights, sources.data))
                           : std::nullopt;
  }
  if (sources.weights) fail("give either a weight column or weights, not both");
  if (options.weight == options.target) fail("the target cannot be the --weight column too");
  return ColumnRef{&sources.data, sources.data.require(options.weight, "--weight")};
}

std::vector<Index> find_features(const Sources& sources, const FitOptions& options) {
  const Table& data = sources.data;
  std::vector<bool> left_out(data.width());
  for (const std::string& name : options.ignore) left_out[data.require(name, "--ignore")] = true;
  for (const Index i : OffsetColumns{options.offset, options.exposure}.locate(data)) {
    if (data.names[i] == options.target) fail("the target cannot be an offset or an exposure too");
    left_out[i] = true;
  }
  for (const std::string& name : options.categorical)
    std::ignore = data.require(name, "--categorical");
  std::vector<Index> positions;
  for (Index i = 0; i < data.width(); ++i) {
    const std::string& name = data.names[i];
    if (name.empty()) {
      warn(fmt::format("{}: column {} has no name, and is left out", data.source, i + 1));
    } else if (!left_out[i] && name != options.target && name != options.weight) {
      positions.push_back(i);
    }
  }
  if (positions.empty()) fail("{}: no column is left to learn from", data.source);
  return positions;
}

void drop_rows(std::vector<Index>& rows, std::string_view why, const auto& unwanted) {
  const auto dropped = static_cast<Index>(std::erase_if(rows, unwanted));
  if (dropped > 0) warn(fmt::format("dropped {} {}", counted(dropped, "row"), why));
}

std::vector<Index> choose_rows(const Table& data, std::span<const Index> features, ColumnRef target,
                               const std::optional<ColumnRef>& weight, const FitOptions& options) {
  std::vector<Index> rows = all_rows(data);
  std::vector<ColumnRef> never_filled = {target};
  if (weight) {
    never_filled.push_back(*weight);
    drop_rows(rows, "of weight 0", [&](Index row) {
      const double value = require_number(*weight, row, options.dtype);
      if (value < 0) fail("{}: the weight is {}, but must be 0 or more", weight->place(row), value);
      return value == 0;
    });
  }
  for (const Index i : OffsetColumns{options.offset, options.exposure}.locate(data)) {
    never_filled.push_back({&data, i});
  }
  if (options.missing == "drop") {
    drop_rows(rows, "with missing values", [&](Index row) {
      return std::ranges::any_of(never_filled, [&](auto c) { return std::isnan(c.number(row)); }) ||
             std::ranges::any_of(features,
                                 [&](Index i) { return std::isnan(data.number(row, i)); });
    });
  }
  if (rows.empty()) fail("{}: every row has a missing value or a weight of 0", data.source);
  for (const ColumnRef& column : never_filled) {
    forbid_missing(
        *column.table, {&column.index, 1}, rows,
        "A target, weight or offset is never filled in: correct it, or pass --missing drop.");
  }
  if (options.missing == "error") {
    forbid_missing(data, features, rows, "Correct it, or pass --missing mean or --missing drop.");
  }
  return rows;
}

InputColumn describe_column(ColumnRef column, const Survey& survey, std::span<const Index> rows,
                            const FitOptions& options) {
  if (survey.numbers + survey.words == 0) warn(column.place() + ": every value is missing");
  const bool declared = std::ranges::count(options.categorical, column.name()) > 0;
  if (!declared && !is_text(column, survey, rows)) return {column.name()};
  std::optional<Levels> levels = Levels::collect(column, rows, kMostLevels);
  if (!levels) {
    fail("{}: there are more than {} levels\nIf these are identifiers or dates, pass --ignore {}.",
         column.place(), kMostLevels, quote(column.name()));
  }
  if (!declared && std::ssize(rows) >= kRowsToJudgeIdentifiers &&
      2 * levels->size() > std::ssize(rows)) {
    warn(fmt::format("{}: {} in {} look like identifiers or dates; --ignore leaves a column out",
                     column.place(), counted(levels->size(), "level"),
                     counted(std::ssize(rows), "row")));
  }
  return {column.name(), std::move(*levels)};
}

void require_distinct_names(const InputColumns& columns, const std::string& source) {
  std::set<std::string> seen = {std::string(kInterceptName)};
  for (const std::string& name : feature_names(columns)) {
    if (!seen.insert(name).second) {
      fail("{}: two coefficients would be named {}\nRename the column.", source, quote(name));
    }
  }
}

void set_named_bases(InputColumns& columns, const FitOptions& options, const std::string& source) {
  for (const auto& [name, level] : options.base) {
    const auto column = std::ranges::find(columns, name, &InputColumn::name);
    if (column == columns.end() || !column->categorical()) {
      fail("{}: --base names {}, which is not a categorical feature", source, quote(name));
    }
    column->base = column->levels.find(level);
    if (!column->base) {
      fail("{}, column {}: there is no level {} for --base\nThe levels are {}.", source,
           quote(name), quote(level), quote_list(column->levels.names()));
    }
  }
}

std::vector<double> row_weights(const std::optional<ColumnRef>& column, std::span<const Index> rows,
                                const Target& target, const FitOptions& options) {
  const bool offsets = !options.offset.empty() || !options.exposure.empty();
  if (target.objective->link == Link::softmax && (offsets || options.scale_pos_weight != 1)) {
    fail("{} has a margin for each class, so it takes no {}", target.objective->name,
         offsets ? "--offset or --exposure" : "--scale-pos-weight");
  }
  if (options.scale_pos_weight != 1 && std::ranges::count(target.labels, 1) == 0) {
    warn("no label is 1, so --scale-pos-weight does nothing");
  }
  std::vector<double> weights(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    weights[i] = (column ? column->number(rows[i]) : 1) *
                 (target.labels[i] == 1 ? options.scale_pos_weight : 1);
  }
  return weights;
}

Buffer to_host_column(std::span<const double> values, DType dtype) {
  Buffer column = allocate_host(std::ssize(values) * size_of(dtype));
  narrow(values, dtype, column.address);
  return column;
}

}  // namespace

Sources read_sources(const std::filesystem::path& data, const FitOptions& options) {
  Sources sources{read_table(data)};
  if (!options.labels.empty()) sources.labels = read_table(options.labels);
  return sources;
}

Dataset make_dataset(Sources sources, const FitOptions& options) {
  const DefaultFloatMode mode;
  Table& data = sources.data;
  if (data.rows == 0) fail("{}: there are no rows", data.source);
  const DType dtype = options.dtype;
  const ColumnRef target_column = find_target(sources, options);
  const std::optional<ColumnRef> weight_column = find_weight(sources, options);
  const std::vector<Index> features = find_features(sources, options);
  const std::vector<Index> rows =
      choose_rows(data, features, target_column, weight_column, options);
  const auto count = std::ssize(rows);

  const std::vector<Survey> surveys = survey_columns(data, rows);
  const Survey target_survey =
      sources.labels ? survey_columns(*sources.labels, rows)[0] : surveys[target_column.index];
  Target target = sources.classes
                      ? given_target(*target_column.table, *sources.classes, rows, options)
                      : encode_target(target_column, target_survey, rows, options);
  if (!target.hint.empty()) warn(target.hint);
  const std::vector<double> weights = row_weights(weight_column, rows, target, options);
  const std::vector<double> offsets =
      OffsetColumns{options.offset, options.exposure}.read(data, rows, dtype);

  InputColumns columns;
  for (const Index i : features)
    columns.push_back(describe_column({&data, i}, surveys[i], rows, options));
  require_distinct_names(columns, data.source);
  set_named_bases(columns, options, data.source);
  const EncodedFeatures encoded = encode_features(data, columns, rows, dtype);
  const std::string missing = describe_cells(columns, encoded.missing, "missing value");
  if (!missing.empty()) warn("filled " + missing + " with the column's mean");

  const Index width = feature_count(columns);
  const Buffer y = to_host_column(target.labels, dtype);
  const Buffer w = to_host_column(weights, dtype);
  const Buffer offset = to_host_column(offsets, dtype);
  std::vector<Region> arrays = {encoded.matrix.part(0, count * width * size_of(dtype)), y, w};
  if (!offsets.empty()) arrays.push_back(offset);
  ThreadExecutor threads;
  std::string digest = digest_rows(arrays, count, threads);
  const auto on_device = [&](const Buffer& host, Index extent) {
    return stored(moved_to(context().backend->memory(), host), dtype, {count, extent}, 0);
  };
  return {.source = data.source,
          .objective = make_objective(target.objective->name, options.power, options.huber_slope),
          .columns = std::move(columns),
          .array_width = data.named ? 0 : data.width(),
          .classes = std::move(target.classes),
          .x = on_device(encoded.matrix, width),
          .y = on_device(y, std::ssize(target.labels) / count),
          .weight = on_device(w, 1),
          .offset = offsets.empty() ? Tensor() : on_device(offset, 1),
          .has_missing = !missing.empty(),
          .borrowed = encoded.borrowed,
          .digest = std::move(digest)};
}

}  // namespace samebits::detail
