#include "passes/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/mistakes.h"

namespace samebits::detail {
namespace {

// The graph that runs. Fused values are one node, and the copy of a result to its output is none.
class FinalGraph {
 public:
  struct Item {
    std::vector<int> steps;    // The values that it stands for, in order.
    std::vector<int> sources;  // Other items.
  };

  explicit FinalGraph(const Plan& plan) : plan_(plan) {
    for (int index = 0; index < std::ssize(plan.values); ++index) {
      const Value& value = plan.values[index];
      const int own = item_of(index);
      if (is_output(value)) {
        outputs_[value.argument] = own;
        continue;
      }
      Item& item = items_[own];
      item.steps.push_back(index);
      for (const int operand : value.operands) {
        const int source = item_of(operand);
        const bool is_known =
            value.kind() == Kind::map && std::ranges::count(item.sources, source) > 0;
        if (source != own && !is_known) item.sources.push_back(source);
      }
    }
  }

  [[nodiscard]] const std::map<int, Item>& items() const { return items_; }
  [[nodiscard]] const std::map<int, int>& outputs() const { return outputs_; }

 private:
  static bool is_output(const Value& value) { return value.computed() && value.argument >= 0; }

  [[nodiscard]] int item_of(int index) const {
    if (is_output(plan_.values[index])) index = plan_.values[index].operands[0];
    return plan_.values[index].computed() ? plan_.values[index].group : index;
  }

  const Plan& plan_;
  std::map<int, Item> items_;
  std::map<int, int> outputs_;  // By argument.
};

std::string name_of(const Value& value) {
  const Tensor& tensor = value.tensor;
  const Attributes& attributes = tensor->attributes;
  if (tensor->op == Op::input) return fmt::format("argument {}", value.argument);
  if (tensor->op == Op::canonical) return "copy";
  if (tensor->op == Op::constant && attributes.values.size() == 1)
    return fmt::format("{}", attributes.values[0]);
  std::string name(primitive(tensor->op).name);
  if (attributes.transposed[0]) name += ", a transposed";
  if (attributes.transposed[1]) name += ", b transposed";
  if (tensor->op != Op::constant && attributes.axis != kNoAxis)
    name += fmt::format(", axis {}", attributes.axis);
  return name;
}

std::string label_of(const Plan& plan, const FinalGraph::Item& item) {
  std::string label;
  for (const int step : item.steps) label += name_of(plan.values[step]) + "\\n";
  return label + type_text(plan.values[item.steps.back()].tensor);
}

bool meets_rows(const Plan& plan, const Value& value) {
  return guess_row_axis(value.tensor.shape()) != kNoAxis ||
         std::ranges::any_of(value.operands, [&](int index) {
           return guess_row_axis(plan.values[index].tensor.shape()) != kNoAxis;
         });
}

}  // namespace

CompileReport report_of(const Tensors& written, const Plan& plan, RuleCounts counts) {
  CompileReport report{.rules = std::move(counts), .intermediate_bytes = plan.arena_bytes};
  for (const Tensor& tensor : post_order(written)) {
    if (tensor->op == Op::complex) continue;
    ++report.nodes_before;
    report.edges_before += std::ssize(tensor->operands);
  }
  const FinalGraph graph(plan);
  for (const auto& [index, item] : graph.items()) {
    ++report.nodes_after;
    report.edges_after += std::ssize(item.sources);
    if (item.steps.size() > 1) report.rules["fuse element-wise"] += std::ssize(item.steps) - 1;
    const Value& value = plan.values[item.steps.back()];
    if (value.computed() && !value.tiled() && meets_rows(plan, value)) {
      report.untiled.push_back(name_of(value) + ": " + type_text(value.tensor));
    }
  }
  for (std::size_t index = 0; index < plan.stages.size(); ++index) {
    const auto instructions = std::ranges::count_if(
        plan.members[index], [&](int member) { return plan.is_root(member); });
    report.stages.push_back({plan.stages[index].rows, plan.stages[index].tile, instructions});
  }
  return report;
}

// No text of the user's gets into it, so nothing needs escaping.
std::string drawing_of(const Plan& plan) {
  const FinalGraph graph(plan);
  std::string text = "digraph samebits {\n  node [shape=box, fontname=\"sans-serif\"];\n";
  std::map<int, std::string> passes;
  for (const auto& [index, item] : graph.items()) {
    const Value& value = plan.values[index];
    const std::string_view style =
        value.kind() == Kind::source ? "rounded" : (value.computed() ? "filled" : "dashed");
    text += fmt::format("  n{} [label=\"{}\", style={}];\n", index, label_of(plan, item), style);
    for (const int source : item.sources) text += fmt::format("  n{} -> n{};\n", source, index);
    if (value.tiled()) passes[value.stage] += fmt::format(" n{};", index);
  }
  for (int number = 0; const auto& [argument, index] : graph.outputs()) {
    text += fmt::format("  r{0} [label=\"result {0}\", shape=plain];\n  n{1} -> r{0};\n", number++,
                        index);
  }
  for (const auto& [stage, members] : passes) {
    text += fmt::format("  subgraph cluster{} {{ label=\"a pass over {} rows\";{} }}\n", stage,
                        plan.stages[stage].rows, members);
  }
  return text + "}\n";
}

}  // namespace samebits::detail

namespace samebits {

std::string to_string(const CompileReport& report) {
  std::string text = fmt::format("nodes {} -> {}, edges {} -> {}\n", report.nodes_before,
                                 report.nodes_after, report.edges_before, report.edges_after);
  for (const auto& [name, count] : report.rules) text += fmt::format("{:6} {}\n", count, name);
  for (const CompileReport::Stage& stage : report.stages) {
    const std::string rows = fmt::format("over {} rows, {} at a time", stage.rows, stage.tile);
    text += fmt::format("{} instruction{} {}\n", stage.instructions,
                        stage.instructions == 1 ? "" : "s", stage.rows == 0 ? "once" : rows);
  }
  for (const std::string& operation : report.untiled)
    text += fmt::format("untiled: {}\n", operation);
  return text;
}

}  // namespace samebits
