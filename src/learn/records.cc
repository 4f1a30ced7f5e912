#include "learn/records.h"

#include "core/dtype.h"
#include "core/error.h"
#include "core/text.h"

namespace samebits::detail {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

double number_or_nan(const Json& value) { return value.is_null() ? kNaN : value.get<double>(); }

// A null leaves `value` as it is.
template <class T>
void read_field(const Json& record, const char* name, T& value) {
  if (!record.at(name).is_null()) record.at(name).get_to(value);
}

template <class T>
void read_field(const Json& record, const char* name, std::optional<T>& value) {
  if (!record.at(name).is_null()) value = record.at(name).get<T>();
}

RecordedSettings settings_in(const Json& record) {
  RecordedSettings settings;
  FitOptions& options = settings.options;
  const auto read = [&](const char* name, auto& value) {
    if (record.contains(name)) read_field(record, name, value);
  };
  read("objective", options.objective);
  read("target", options.target);
  read("weight", options.weight);
  read("positive", options.positive);
  read("ignore", options.ignore);
  read("categorical", options.categorical);
  read("missing", options.missing);
  read("na", options.na);
  read("l2", options.l2);
  read("l1", options.l1);
  read("intercept", options.intercept);
  read("offset", options.offset);
  read("exposure", options.exposure);
  read("scale_pos_weight", options.scale_pos_weight);
  read("base", options.base);
  read("power", options.power);
  read("huber_slope", options.huber_slope);
  read("hidden", options.hidden);
  read("activation", options.activation);
  read("seed", options.seed);
  read("first_improvement", options.first_improvement);
  read("precondition", options.precondition);
  read("tol", options.tolerance);
  read("max_iter", options.max_iterations);
  read("max_eval", options.max_evaluations);
  read("history", options.history);
  read("init", settings.init);
  const Json bounds = record.value("bounds", Json::object());
  for (const auto& [name, ends] : bounds.items()) {
    const auto end = [&ends](int i, double open) {
      return ends.at(i).is_null() ? open : ends.at(i).get<double>();
    };
    options.bounds[name] = {end(0, -kInfinity), end(1, kInfinity)};
  }
  if (record.at("dtype") == "f32") options.dtype = DType::f32;
  return settings;
}

Status parse_status(const Json& name) {
  for (int i = 0; i < static_cast<int>(Status::stopped); ++i) {
    if (name.get<std::string>() == to_string(static_cast<Status>(i))) return static_cast<Status>(i);
  }
  return Status::stopped;
}

}  // namespace

Json settings_record(const FitOptions& options) {
  Json record = {
      {"objective", options.objective},
      {"target", or_null(options.target)},
      {"weight", or_null(options.weight)},
      {"positive", or_null(options.positive)},
      {"ignore", options.ignore},
      {"categorical", options.categorical},
      {"missing", options.missing},
      {"l2", options.l2},
      {"l1", options.l1},
      {"intercept", options.intercept},
      {"offset", or_null(options.offset)},
      {"exposure", or_null(options.exposure)},
      {"scale_pos_weight", options.scale_pos_weight},
      {"base", options.base},
      {"power", or_null(options.power)},
      {"huber_slope", or_null(options.huber_slope)},
      {"hidden", options.hidden},
      {"activation", or_null(options.activation)},
      {"seed", options.hidden.empty() || options.init ? Json() : Json(options.seed)},
      {"init", options.init ? Json(options.init->fingerprint()) : Json()},
      {"first_improvement", or_null(options.first_improvement)},
      {"precondition", options.precondition},
      {"tol", or_null(options.tolerance)},
      {"max_iter", or_null(options.max_iterations)},
      {"max_eval", or_null(options.max_evaluations)},
      {"history", options.history},
      {"dtype", to_string(options.dtype)},
  };
  // An option that the first release lacks is left out where it changes nothing.
  if (!options.bounds.empty()) record["bounds"] = options.bounds;
  if (options.na) record["na"] = *options.na;
  return record;
}

RecordedSettings parse_settings(const std::string& text) {
  try {
    return settings_in(Json::parse(text));
  } catch (const Json::exception& error) {
    fail("the model's settings are not valid: {}", printable(error.what()));
  }
}

Json statistics_record(const Statistics& statistics) {
  return {
      {"deviance", or_null(statistics.deviance)},
      {"dispersion", or_null(statistics.dispersion)},
      {"degrees_of_freedom", or_null(statistics.degrees_of_freedom)},
      {"coef_errors", statistics.coef_errors},
      {"intercept_errors", statistics.intercept_errors},
      {"unavailable", or_null(statistics.unavailable)},
  };
}

Statistics parse_statistics(const Json& record) {
  Statistics statistics;
  read_field(record, "deviance", statistics.deviance);
  read_field(record, "dispersion", statistics.dispersion);
  read_field(record, "degrees_of_freedom", statistics.degrees_of_freedom);
  read_field(record, "unavailable", statistics.unavailable);
  for (const Json& error : record.at("coef_errors"))
    statistics.coef_errors.push_back(number_or_nan(error));
  for (const Json& error : record.at("intercept_errors"))
    statistics.intercept_errors.push_back(number_or_nan(error));
  return statistics;
}

Json summary_record(const Summary& summary) {
  return {
      {"status", to_string(summary.status)},
      {"objective", summary.objective},
      {"initial_loss", summary.initial_loss},
      {"loss", summary.loss},
      {"iterations", summary.iterations},
      {"evaluations", summary.evaluations},
      {"rows", summary.rows},
      {"features", summary.features},
      {"metrics", summary.metrics},
  };
}

Summary parse_summary(const Json& record) {
  Summary summary{
      .status = parse_status(record.at("status")),
      .objective = record.at("objective").get<std::string>(),
      .initial_loss = number_or_nan(record.at("initial_loss")),
      .loss = number_or_nan(record.at("loss")),
      .iterations = record.at("iterations").get<Index>(),
      .evaluations = record.at("evaluations").get<Index>(),
      .rows = record.at("rows").get<Index>(),
      .features = record.at("features").get<Index>(),
  };
  for (const auto& [name, value] : record.at("metrics").items()) {
    summary.metrics[name] = number_or_nan(value);
  }
  return summary;
}

}  // namespace samebits::detail
