#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/text.h"
#include "learn/model_file.h"
#include "learn/records.h"
#include "runtime/context.h"

namespace samebits::cli {

using namespace detail;

namespace {

// Why the fit did not finish. Empty if it converged, or ended at a limit that the user set.
std::string_view shortfall(Status status, const FitOptions& options) {
  switch (status) {
    case Status::converged:
    case Status::max_evaluations:
      return {};
    case Status::max_iterations:
      return options.max_iterations ? "" : "the fit did not converge; --max-iter allows it longer";
    case Status::not_finite:
      return "the loss is not finite at the start; rescale the target or the weights";
    case Status::stalled:
    case Status::stopped:
      break;
  }
  return "the fit stopped short of an optimum; the best model that it found is saved";
}

}  // namespace

int run_fit(FitArguments arguments) {
  const FitOptions& options = arguments.options;
  ProgressDisplay display(arguments.quiet, arguments.verbose);
  std::vector<std::string> warnings;
  arguments.scope.log = [&](std::string_view message) {
    display.clear();
    print_warning(warnings.emplace_back(message));
  };
  const Scope scope(arguments.scope);
  check_options(options);
  if (arguments.model == "-") fail("--model needs the name of a file");
  refuse_overwrite(arguments.model, arguments.data);
  refuse_overwrite(arguments.model, options.labels);
  OutputFile::check(arguments.model);

  display.show("reading");
  const Stopwatch reading;
  Dataset data = make_dataset(read_sources(arguments.data, options), options);
  const double read_seconds = reading.seconds();
  display.show("preparing");
  const Stopwatch fitting;
  const ModelState model =
      train(std::move(data), options, [&](const Progress& progress) { display.update(progress); });
  const double fit_seconds = fitting.seconds();
  display.clear();
  save_model(model, arguments.model);
  const std::string_view problem = shortfall(model.summary.status, options);
  if (!problem.empty()) warn(problem);

  const Backend& backend = *context().backend;
  if (arguments.json) {
    Json record = summary_record(model.summary);
    record["fingerprint"] = fingerprint_of(model);
    record["seconds"] = {{"read", read_seconds}, {"fit", fit_seconds}};
    record["device"] = backend.device();
    record["isa"] = backend.isa();
    record["threads"] = context().threads;
    record["ranks"] = 1;
    record["warnings"] = warnings;
    print_result(json_text(record) + "\n");
  } else if (!arguments.quiet) {
    const std::string machine =
        fmt::format("{}, {}, {}, {:.3f} s", backend.device(), backend.isa(),
                    counted(context().threads, "thread"), read_seconds + fit_seconds);
    print_result(summary_lines(model.summary) + labelled("ran on", machine) +
                 labelled("model", arguments.model) +
                 labelled("fingerprint", fingerprint_of(model)));
  }
  return problem.empty() ? 0 : kExitUnfinished;
}

}  // namespace samebits::cli
