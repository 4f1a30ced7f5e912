// What the compiler made of a graph, for people to read.
#pragma once

#include "passes/passes.h"

namespace samebits::detail {

/// `written` are the outputs before any rewrite.
CompileReport report_of(const Tensors& written, const Plan& plan, RuleCounts counts);

/// In Graphviz's language: a node for each source, view and instruction, and a box for each pass.
std::string drawing_of(const Plan& plan);

}  // namespace samebits::detail
