#include "audit/verification.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "learn/bounds.h"
#include "learn/collinearity.h"
#include "learn/options.h"
#include "learn/reading_rules.h"
#include "learn/records.h"
#include "learn/train.h"
#include "runtime/values.h"
#include "samebits/ops.h"

namespace samebits::detail {
namespace {

using Findings = std::vector<std::string>;

bool has_our_bits(const ModelState& model) {
  return model.numerics == kNumerics && model.began_with == kNumerics;
}

// Whether the data and the settings determine its loss, whatever the path that led there.
bool claims_the_optimum(const ModelState& model) {
  return model.layers.size() == 1 && model.objective.convex &&
         model.summary.status == Status::converged;
}

Findings why_not_by_bits(const ModelState& model) {
  if (model.began_with != model.numerics) {
    return {fmt::format("the model's run began with numerics {} and was resumed with numerics {}, "
                        "so no release trains to its bits",
                        model.began_with, model.numerics),
            "fit it again without that checkpoint"};
  }
  return {fmt::format("the model has numerics {}, and this release, {}, has numerics {}",
                      model.numerics, SAMEBITS_VERSION, kNumerics),
          fmt::format("install samebits {} to verify it", model.release)};
}

void check_start(const std::string& recorded, const std::optional<Model>& given) {
  if (recorded.empty() && given) fail("the model was not started from another\nLeave --init out.");
  if (!recorded.empty() && !given)
    fail("the model was started from another, with the fingerprint {}\nPass that one as --init.",
         printable(recorded));
  if (given && given->fingerprint() != recorded) {
    fail("the --init model has the fingerprint {}\nThe model was started from {}.",
         given->fingerprint(), printable(recorded));
  }
}

FitOptions options_to_repeat(const ModelState& model, const FitOptions& given) {
  auto [options, init] = parse_settings(model.settings);
  if (has_our_bits(model) || given.init) check_start(init, given.init);
  options.init = given.init;
  options.labels = given.labels;
  options.format = given.format;
  options.progress = given.progress;
  if (!given.target.empty() || !given.labels.empty()) options.target = given.target;
  if (!given.weight.empty()) options.weight = given.weight;
  // No limit changes the path, so this one ends where the run was interrupted.
  if (model.summary.status == Status::stopped) options.max_evaluations = model.summary.evaluations;
  options.na = with_more_marks(options.na, given.na);
  options = checked_options(options);
  read_as_for(model, options);
  return options;
}

void compare_names(std::string_view what, const std::vector<std::string>& recorded,
                   const std::vector<std::string>& found, Findings& findings) {
  if (recorded == found) return;
  const auto only_in = [](std::vector<std::string> own, const std::vector<std::string>& other) {
    const std::set<std::string_view> others(other.begin(), other.end());
    std::erase_if(own, [&](const std::string& name) { return others.contains(name); });
    return quote_list(own);
  };
  const std::string lost = only_in(recorded, found);
  const std::string added = only_in(found, recorded);
  if (!lost.empty()) findings.push_back(fmt::format("{}: the data lacks {}", what, lost));
  if (!added.empty()) findings.push_back(fmt::format("{}: the model lacks {}", what, added));
  if (lost.empty() && added.empty())
    findings.push_back(fmt::format("{}: the model has the order {}", what, quote_list(recorded)));
}

void compare_columns(const ModelState& model, const Dataset& data, Findings& findings) {
  // The columns of arrays and of sparse rows have only positions.
  if (model.array_width > 0 || data.array_width > 0 || model.takes_run() ||
      data.columns[0].is_run()) {
    if (const Index count = feature_count(data.columns); count != model.inputs()) {
      findings.push_back(
          fmt::format("features: the data has {}, and the model {}", count, model.inputs()));
    }
    return;
  }
  std::vector<std::string> recorded, found;
  std::map<std::string_view, const InputColumn*> by_name;
  const InputColumns columns = spelled_as(model.columns, data.columns);
  for (const InputColumn& column : columns) recorded.push_back(column.name);
  for (const InputColumn& column : data.columns) {
    found.push_back(column.name);
    by_name[column.name] = &column;
  }
  compare_names("columns", recorded, found, findings);
  for (const InputColumn& column : columns) {
    if (!by_name.contains(column.name)) continue;
    compare_names("levels of " + quote(column.name), column.levels.plain_names(),
                  by_name[column.name]->levels.plain_names(), findings);
  }
}

Findings compare_data(const ModelState& model, const Dataset& data, const FitOptions& options) {
  Findings findings;
  if (const Index rows = data.y.shape()[0]; rows != model.summary.rows) {
    findings.push_back(
        fmt::format("rows: the data has {}, and the model had {}", rows, model.summary.rows));
  }
  compare_columns(model, data, findings);
  compare_names("classes", Levels(model.classes).plain_names(), Levels(data.classes).plain_names(),
                findings);
  if (!findings.empty() || data.digest == model.data_digest) return findings;
  findings.push_back(fmt::format(
      "values: a cell or the order of the rows differs; the digest is {}, and the model's {}",
      data.digest, model.data_digest));
  if (options.weight.empty() && parse_settings(model.settings).options.target.empty()) {
    findings.emplace_back(
        "the model may have had an array of weights: if so, name their column with --weight");
  }
  return findings;
}

Findings compare_fits(const ModelState& model, ModelState again) {
  if (again.fingerprint() != model.fingerprint()) {
    return {fmt::format("the same data and settings give the fingerprint {}", again.fingerprint())};
  }
  if (model.summary.status == Status::stopped && again.summary.status == Status::max_evaluations)
    again.summary.status = Status::stopped;
  Findings findings;
  const auto compare = [&](std::string_view field, const Json& recorded, const Json& found) {
    if (json_text(recorded) == json_text(found)) return;
    findings.push_back(fmt::format("the weights are the same, but not the file's \"{}\"", field));
  };
  compare("summary", summary_record(model.summary), summary_record(again.summary));
  compare("fill", model.fill, again.fill);
  if (model.statistics) {
    compare("statistics", statistics_record(*model.statistics),
            statistics_record(again.statistics.value_or(Statistics())));
  }
  return findings;
}

// The loss does not see these, but a prediction does.
bool keeps_to_its_settings(const ModelState& model, const ModelState& again,
                           const Constraints::Terms& bounds) {
  const auto& [weights, intercepts] = model.layers[0];
  const std::vector<bool> is_base = base_features(again.columns);
  for (std::size_t i = 0; i < weights.values.size(); ++i) {
    if (is_base[i % is_base.size()] && weights.values[i] != 0) return false;
  }
  if (bounds.any()) {
    const Tensor point = flatten(model.affines(model.dtype()));
    if (values_of(max(less(point, bounds.lower) + less(bounds.upper, point)))[0] != 0) return false;
  }
  return parse_settings(model.settings).options.intercept ||
         std::ranges::count(intercepts.values, 0) == std::ssize(intercepts.values);
}

Verification verify_optimality(const ModelState& model, Dataset rows, const FitOptions& options) {
  const double tolerance = model.dtype() == DType::f64 ? 1e-8 : 1e-4;
  const Constraints::Terms bounds = bounds_of(rows, options);
  const Rematch rematch = train_against(model, std::move(rows), options);
  const ModelState& again = rematch.new_model;
  const auto is_near = [&](double a, double b) {
    return std::abs(a - b) <= tolerance * std::abs(b);
  };
  const double allowed = (tolerance * std::abs(rematch.new_loss)) + rematch.rounding;
  Findings findings;
  if (!(rematch.loss - rematch.new_loss <= allowed)) {
    findings.push_back(fmt::format("the model's loss is {}, and training again reaches {}",
                                   rematch.loss, rematch.new_loss));
  } else if (again.summary.status != Status::converged) {
    findings.emplace_back("training again finds no optimum to compare with");
  } else if (!(std::abs(model.summary.loss - rematch.loss) <= 100 * allowed)) {
    // Looser, since that was computed in the model's dtype and before its intercepts were rounded.
    findings.push_back(fmt::format("the file records the loss {}, but its weights give {}",
                                   model.summary.loss, rematch.loss));
  }
  if (!keeps_to_its_settings(model, again, bounds))
    findings.emplace_back("a coefficient is not where the settings fix or bound it");
  if (!std::ranges::equal(model.fill, again.fill, is_near))
    findings.emplace_back("the file's \"fill\" is not the data's");
  if (findings.empty()) return {.fingerprint = again.fingerprint(), .by = "optimality"};
  std::ranges::move(why_not_by_bits(model), std::back_inserter(findings));
  return {"numerics", std::move(findings), again.fingerprint(), "optimality"};
}

}  // namespace

Verification verify(const ModelState& model, const std::filesystem::path& data,
                    const FitOptions& given) {
  const bool by_bits = has_our_bits(model);
  if (!by_bits && (model.numerics > kNumerics || !claims_the_optimum(model)))
    return {"numerics", why_not_by_bits(model)};
  const FitOptions options = options_to_repeat(model, given);
  Dataset rows = make_dataset({data, {}, options}, options);
  if (Findings findings = compare_data(model, rows, options); !findings.empty())
    return {"data", std::move(findings), {}, by_bits ? "bits" : "optimality"};
  if (!by_bits) return verify_optimality(model, std::move(rows), options);
  const ModelState again = train(std::move(rows), options);
  Findings findings = compare_fits(model, again);
  return {findings.empty() ? "" : "bits", std::move(findings), again.fingerprint()};
}

}  // namespace samebits::detail
