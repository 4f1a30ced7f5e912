#include "learn/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "learn/model_state.h"
#include "learn/reading_rules.h"
#include "optim/options.h"

namespace samebits::detail {
namespace {

// The limits on iterations where the user sets none. A network seldom has an end.
constexpr Index kLinearIterations = 20'000;
constexpr Index kNetworkIterations = 1'000;

void sort_distinct(std::vector<std::string>& names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

void take_from_init(FitOptions& options, const ModelState& init) {
  if (options.objective.empty()) options.objective = init.objective.name;
  if (options.objective == init.objective.name) {
    const std::string_view option = init.objective.parameter.option;
    if (option == "--power" && !options.power) options.power = init.objective.parameter.value;
    if (option == "--huber-slope" && !options.huber_slope) {
      options.huber_slope = init.objective.parameter.value;
    }
  }
  if (options.positive.empty() && init.objective.link == Link::logit && !init.classes.empty() &&
      find_objective(options.objective).link == Link::logit) {
    options.positive = init.classes[1];
  }
  if (options.offset.empty() && options.exposure.empty()) {
    options.offset = init.offsets.offset;
    options.exposure = init.offsets.exposure;
  }
  read_as_for(init, options);
  const std::vector<Index> hidden = init.hidden();
  if (options.hidden.empty()) options.hidden = hidden;
  if (options.hidden != hidden) {
    fail("--hidden is {}, but the --init model has {}", fmt::join(options.hidden, ","),
         hidden.empty() ? "no hidden layer" : fmt::format("{}", fmt::join(hidden, ",")));
  }
  if (options.activation.empty()) options.activation = init.activation;
  if (!hidden.empty() && options.activation != init.activation) {
    fail("--activation is {}, but the --init model has {}", quote(options.activation),
         quote(init.activation));
  }
}

// A cell has no spaces around it, and an empty one is always missing.
void tidy_marks(std::vector<std::string>& marks) {
  for (std::string& mark : marks) {
    require(valid_utf8_prefix(mark) == mark.size(), "--na", quote(mark), "UTF-8 text");
    mark.erase(mark.find_last_not_of(' ') + 1);
    mark.erase(0, mark.find_first_not_of(' '));
  }
  std::erase(marks, "");
  sort_distinct(marks);
}

void check_number(double value, std::string_view option, bool may_be_zero, DType dtype) {
  require((may_be_zero ? value >= 0 : value > 0) && std::isfinite(value), option, value,
          may_be_zero ? "a finite number, 0 or more" : "a finite number above 0");
  require(dtype == DType::f64 || value <= std::numeric_limits<float>::max(), option, value,
          "within the range of f32");
}

}  // namespace

FitOptions checked_options(FitOptions options) {
  const DefaultFloatMode mode;
  require(is_float(options.dtype), "--dtype", to_string(options.dtype), "f64 or f32");
  if (options.init) take_from_init(options, options.init->state());
  read_as_for_checkpoint(options);
  if (options.na) tidy_marks(*options.na);
  make_objective(options.objective.empty() ? "reg:squarederror" : options.objective, options.power,
                 options.huber_slope);
  const std::string& missing = options.missing;
  require(missing == "mean" || missing == "drop" || missing == "error", "--missing", quote(missing),
          "mean, drop or error");
  const std::string& kind = options.precondition;
  require(kind == "auto" || kind == "scatter" || kind == "none", "--precondition", quote(kind),
          "auto, scatter or none");
  check_number(options.l2, "--l2", true, options.dtype);
  check_number(options.l1, "--l1", true, options.dtype);
  check_number(options.scale_pos_weight, "--scale-pos-weight", false, options.dtype);
  check_number(options.first_improvement.value_or(1), "--first-improvement", false, options.dtype);
  check_limits({.history = options.history,
                .tolerance = options.tolerance.value_or(0),
                .max_iterations = options.max_iterations.value_or(0),
                .max_evaluations = options.max_evaluations.value_or(1)},
               {"--history", "--tol", "--max-iter", "--max-eval"});
  if (options.validate.empty() && !options.validate_labels.empty())
    fail("--validate-labels needs --validate");
  if (!options.validate.empty() && !options.labels.empty() && options.validate_labels.empty())
    fail("the rows of --validate have no labels\nPass --validate-labels too.");
  for (const Index width : options.hidden)
    require(width >= 1, "a width in --hidden", width, "1 or more");
  for (const auto& [name, ends] : options.bounds) {
    if (!options.hidden.empty()) fail("--bound is for a linear model\nLeave it or --hidden out.");
    require(ends.first <= ends.second && ends.first < kInfinity && ends.second > -kInfinity,
            "--bound of " + quote(name), fmt::format("{}:{}", ends.first, ends.second),
            "a low end and then a high one");
  }
  if (!options.activation.empty()) {
    find_activation(options.activation);
    if (options.hidden.empty()) fail("--activation is for a network\nPass --hidden too.");
  }
  return options;
}

FitOptions resolved_options(FitOptions options, const Dataset& data) {
  const ObjectiveRule& objective = data.objective;
  options.objective = objective.name;
  if (objective.link == Link::logit && !data.classes.empty()) options.positive = data.classes[1];
  if (objective.parameter.option == "--power") options.power = objective.parameter.value;
  if (objective.parameter.option == "--huber-slope")
    options.huber_slope = objective.parameter.value;
  options.l2 += 0.0;
  options.l1 += 0.0;
  const bool linear = options.hidden.empty();
  if (!linear && options.activation.empty()) options.activation = "tanh";
  options.tolerance = options.tolerance.value_or(default_tolerance(options.dtype));
  options.max_iterations =
      options.max_iterations.value_or(linear ? kLinearIterations : kNetworkIterations);
  sort_distinct(options.ignore);
  sort_distinct(options.categorical);
  return options;
}

}  // namespace samebits::detail
