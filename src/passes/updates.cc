// Updates in place. A scatter, a copy or a loop's state may take over the memory of the value that
// it starts from, if nothing reads that afterwards. A step of a loop then costs what it changes.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "graph/body.h"
#include "passes/passes.h"

namespace samebits::detail {
namespace {

using Moment = std::pair<int, int>;

// The value whose instruction, or whose bodies, write this one.
int writer_of(const Plan& plan, int index) {
  const Value& value = plan.values[index];
  return value.kind() == Kind::result ? value.operands[0] : value.group;
}

Moment moment_of(const Plan& plan, int index) {
  const Value& writer = plan.values[writer_of(plan, index)];
  return {writer.stage, writer.position};
}

// A concatenation begins with the first part that is made inside it.
// NOLINTNEXTLINE(misc-no-recursion)
Moment first_moment_of(const Plan& plan, int index) {
  Moment first = moment_of(plan, index);
  for (const int part : plan.values[index].operands) {
    if (plan.values[part].inside == index) first = std::min(first, first_moment_of(plan, part));
  }
  return first;
}

// Whether the writing of `index` may spoil `old`. An update reads what it starts from just once.
bool may_overwrite(const Plan& plan, int index, int old) {
  const Value& value = plan.values[index];
  const Moment moment = value.tiled() ? Moment{value.stage, 0} : first_moment_of(plan, index);
  const auto is_late = [&](int reader) { return moment_of(plan, reader) >= moment; };
  const bool is_update = !value.tiled() && plan.is_root(index) && updated_value(plan, index) == old;
  return std::ranges::count_if(plan.values[old].readers, is_late) <= (is_update ? 1 : 0);
}

}  // namespace

int updated_value(const Plan& plan, int index) {
  const Value& value = plan.values[index];
  int from = -1;
  if (value.kind() == Kind::scatter || value.tensor->op == Op::copy) from = value.operands[0];
  if (value.kind() == Kind::result) {
    const Value& control = plan.values[value.operands[0]];
    const auto number = static_cast<int>(value.tensor->attributes.start);
    if (const auto operand = updated_operand(control.tensor, number))
      from = control.operands[*operand];
  }
  if (from < 0) return -1;
  while (plan.values[from].tensor->op == Op::reshape) from = plan.values[from].operands[0];
  return plan.values[from].kind() == Kind::view ? -1 : from;
}

Tensors with_updates_last(const Tensors& order) {
  std::unordered_map<const Node*, std::size_t> depths;  // The most updates on a path to each.
  std::vector<Tensors> by_depth;
  for (const Tensor& tensor : order) {
    std::size_t depth = 0;
    for (const Tensor& operand : tensor->operands) depth = std::max(depth, depths[operand.node()]);
    if (tensor->kind() == Kind::scatter || tensor->kind() == Kind::control) ++depth;
    depths[tensor.node()] = depth;
    by_depth.resize(std::max(by_depth.size(), depth + 1));
    by_depth[depth].push_back(tensor);
  }
  Tensors all;
  for (const Tensors& some : by_depth) all.insert(all.end(), some.begin(), some.end());
  return all;
}

std::vector<std::vector<int>> readers_before_updates(const Plan& plan) {
  std::vector<std::vector<int>> before(plan.values.size());
  for (int index = 0; plan.is_body && index < std::ssize(plan.values); ++index) {
    const int old = updated_value(plan, index);
    if (old < 0 || plan.values[index].tiled()) continue;
    const int writer = writer_of(plan, index);
    for (const int reader : plan.values[old].readers) {
      if (reader < writer) before[writer].push_back(reader);
    }
  }
  return before;
}

void share_memory(Plan& plan) {
  std::vector<bool> taken(plan.values.size());
  for (int index = 0; index < std::ssize(plan.values); ++index) {
    const int old = updated_value(plan, index);
    if (old < 0 || taken[old] || plan.values[index].tiled() || !plan.is_root(index)) continue;
    const Value& from = plan.values[old];
    if (!plan.is_written(old) || from.argument >= 0 || from.total()) continue;
    if (!may_overwrite(plan, index, old)) continue;
    taken[old] = true;
    plan.values[index].takes_over = old;
  }
  for (int index = static_cast<int>(plan.values.size()) - 1; index >= 0; --index) {
    Value& value = plan.values[index];
    if (!taken[index]) value.owner = value.inside < 0 ? index : plan.values[value.inside].owner;
    if (value.takes_over >= 0) plan.values[value.takes_over].owner = value.owner;
  }
}

bool may_share(const Plan& plan, int parameter, int output) {
  const auto find = [&](int argument) {
    return static_cast<int>(std::ranges::find(plan.values, argument, &Value::argument) -
                            plan.values.begin());
  };
  int first = find(output);
  while (plan.values[first].takes_over >= 0) first = plan.values[first].takes_over;
  const int old = find(parameter);
  return old == std::ssize(plan.values) || may_overwrite(plan, first, old);
}

}  // namespace samebits::detail
