#include "learn/records.h"

#include "core/dtype.h"

namespace samebits::detail {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

double number_or_nan(const Json& value) { return value.is_null() ? kNaN : value.get<double>(); }

Status parse_status(const Json& name) {
  for (int i = 0; i < static_cast<int>(Status::stopped); ++i) {
    if (name.get<std::string>() == to_string(static_cast<Status>(i))) return static_cast<Status>(i);
  }
  return Status::stopped;
}

}  // namespace

Json settings_record(const FitOptions& options) {
  return {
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
