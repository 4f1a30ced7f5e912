// The options of every subcommand.
#pragma once

namespace samebits::cli {

/// Parses it and runs the subcommand. Returns the exit status, and throws for bad usage or input.
int run_command_line(int argc, char** argv);

}  // namespace samebits::cli
