#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "core/error.h"
#include "core/text.h"
#include "data/files.h"
#include "learn/description.h"
#include "learn/model_file.h"
#include "learn/options.h"
#include "learn/train.h"
#include "runtime/team.h"

namespace samebits::cli {

using namespace detail;

namespace {

void check_paths(const FitArguments& arguments) {
  namespace fs = std::filesystem;
  if (arguments.model == "-") fail("--model needs the name of a file");
  const fs::path& checkpoint = arguments.options.checkpoint;
  for (const std::string& output : {arguments.model, checkpoint.string(), std::string("-")}) {
    refuse_overwrite(output, arguments.data);
    refuse_overwrite(output, arguments.options.labels);
    refuse_overwrite(output, arguments.init);
  }
  refuse_overwrite("-", checkpoint);
  OutputFile::check(arguments.model);
  std::error_code nameless;  // As a pipe is.
  if (!checkpoint.empty() &&
      fs::weakly_canonical(fs::absolute(checkpoint), nameless) ==
          fs::weakly_canonical(fs::absolute(arguments.model), nameless) &&
      !nameless) {
    fail("--checkpoint and --model name the same file\nChoose another name for one.");
  }
}

}  // namespace

int run_fit(FitArguments arguments) {
  const bool is_first = own_rank() == 0;
  ProgressDisplay display(arguments.quiet || !is_first, arguments.verbose);
  std::vector<std::string> warnings;
  arguments.scope.log = [&](std::string_view message) {
    display.clear();
    if (is_first) print_warning(warnings.emplace_back(message));
  };
  const Scope scope(arguments.scope);
  if (!arguments.init.empty()) arguments.options.init = Model::load(arguments.init);
  FitOptions options = checked_options(arguments.options);
  if (is_first) check_paths(arguments);

  display.show("reading");
  const Stopwatch reading;
  Dataset data = make_dataset({arguments.data, {}, options}, options);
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
  if (!is_first) return 0;
  save_model(model, arguments.model);
  const std::string_view problem = shortfall(model.summary.status, options);
  if (!problem.empty()) warn(problem);

  const Backend& backend = *context().backend;
  if (arguments.json) {
    print_result(json_text(fit_record(model, read_seconds, fit_seconds, warnings)) + "\n");
  } else if (!arguments.quiet) {
    const std::string machine =
        fmt::format("{}, {}, {}{}, {:.3f} s", backend.device(), backend.isa(),
                    rank_count() > 1 ? counted(rank_count(), "rank") + " of " : "",
                    counted(context().threads, "thread"), read_seconds + fit_seconds);
    print_result(summary_lines(model.summary) + labelled("ran on", machine) +
                 labelled("model", arguments.model) + labelled("fingerprint", model.fingerprint()));
  }
  return problem.empty() ? 0 : kExitUnfinished;
}

}  // namespace samebits::cli
