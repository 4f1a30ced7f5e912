#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "core/error.h"
#include "core/text.h"
#include "data/files.h"
#include "learn/model_file.h"
#include "learn/options.h"
#include "learn/records.h"
#include "learn/train.h"
#include "runtime/context.h"

namespace samebits::cli {

using namespace detail;

namespace {

// Why the fit did not finish. Empty if it converged, ended at a limit that the user set, or is of a
// network, which need have no end.
std::string_view shortfall(Status status, const FitOptions& options) {
  const bool network = !options.hidden.empty();
  switch (status) {
    case Status::converged:
    case Status::max_evaluations:
      return {};
    case Status::max_iterations:
      if (network || options.max_iterations) return {};
      return "the fit did not converge; --max-iter allows it longer";
    case Status::not_finite:
      return "the loss is not finite at the start; rescale the target, the weights or the offset";
    case Status::stopped:
      return "the fit was interrupted; the best model so far is saved";
    case Status::stalled:
      break;
  }
  return network ? ""
                 : "the fit stopped short of an optimum; the best model that it found is saved";
}

void check_paths(const FitArguments& arguments) {
  namespace fs = std::filesystem;
  if (arguments.model == "-") fail("--model needs the name of a file");
  refuse_overwrite(arguments.model, arguments.data);
  refuse_overwrite(arguments.model, arguments.options.labels);
  OutputFile::check(arguments.model);
  const fs::path& checkpoint = arguments.options.checkpoint;
  if (!checkpoint.empty() && fs::weakly_canonical(fs::absolute(checkpoint)) ==
                                 fs::weakly_canonical(fs::absolute(arguments.model))) {
    fail("--checkpoint and --model name the same file\nChoose another name for one.");
  }
}

}  // namespace

int run_fit(FitArguments arguments) {
  ProgressDisplay display(arguments.quiet, arguments.verbose);
  std::vector<std::string> warnings;
  arguments.scope.log = [&](std::string_view message) {
    display.clear();
    print_warning(warnings.emplace_back(message));
  };
  const Scope scope(arguments.scope);
  if (!arguments.init.empty()) arguments.options.init = Model::load(arguments.init);
  FitOptions options = checked_options(arguments.options);
  check_paths(arguments);

  display.show("reading");
  const Stopwatch reading;
  Dataset data = make_dataset(read_sources(arguments.data, options), options);
  const double read_seconds = reading.seconds();
  display.show("preparing");
  const Stopwatch fitting;
  const InterruptWatch interrupt;
  options.progress = [&](const Progress& progress) {
    display.update(progress);
    return !InterruptWatch::requested();
  };
  const ModelState model = train(std::move(data), options);
  const double fit_seconds = fitting.seconds();
  display.clear();
  save_model(model, arguments.model);
  const std::string_view problem = shortfall(model.summary.status, options);
  if (!problem.empty()) warn(problem);

  const Backend& backend = *context().backend;
  if (arguments.json) {
    Json record = summary_record(model.summary);
    record["fingerprint"] = model.fingerprint();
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
                 labelled("model", arguments.model) + labelled("fingerprint", model.fingerprint()));
  }
  return problem.empty() ? 0 : kExitUnfinished;
}

}  // namespace samebits::cli
