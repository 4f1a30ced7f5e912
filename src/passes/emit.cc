#include <algorithm>
#include <unordered_map>

#include "passes/loop_nest.h"
#include "passes/passes.h"

namespace samebits::detail {
namespace {

// An element-wise step or a term of a sum costs about this many multiply-adds of a matrix product.
constexpr Index kStepWork = 4;

constexpr int kReadElsewhere = std::numeric_limits<int>::max();

class Emitter {
 public:
  explicit Emitter(const Plan& plan)
      : plan_(plan), groups_(plan.values.size()), ranges_(plan.values.size()) {
    for (int i = 0; i < std::ssize(plan.values); ++i) {
      if (plan.values[i].computed()) groups_[plan.values[i].group].push_back(i);
    }
  }

  ProgramStorage run() {
    program_.constants = plan_.constants;
    program_.arena_bytes = plan_.arena_bytes;
    for (std::size_t index = 0; index < plan_.stages.size(); ++index) {
      Stage& stage = program_.stages.emplace_back(plan_.stages[index]);
      stage.first_instruction = static_cast<int>(program_.instructions.size());
      for (const int member : plan_.members[index]) {
        ranges_[member].first = static_cast<int>(program_.instructions.size());
        if (plan_.is_root(member) && !plan_.values[member].called()) emit_value(member);
        ranges_[member].second = static_cast<int>(program_.instructions.size());
      }
      for (const int member : plan_.members[index]) note_last_reader(member);
      stage.instruction_count =
          static_cast<int>(program_.instructions.size()) - stage.first_instruction;
    }
    return std::move(program_);
  }

 private:
  [[nodiscard]] Operand window(int index) const { return plan_.window(index); }

  void note_last_reader(int index) {
    const Value& value = plan_.values[index];
    const auto [first, end] = ranges_[index];
    if (value.argument >= 0 || value.owner != index || first == end) return;
    if (program_.instructions[first].result_count > 1) return;
    int last = end - 1;
    for (const int reader : value.readers) {
      if (plan_.values[reader].stage != value.stage) return;
      last = std::max(last, ranges_[plan_.values[reader].group].second - 1);
    }
    for (int i = first; i < end; ++i) program_.instructions[i].last_reader = last;
  }

  void emit_value(int index) {
    const Value& value = plan_.values[index];
    const bool in_place = value.takes_over >= 0;
    if (value.kind() == Kind::map) return in_place ? void() : emit_map(index);
    if (value.kind() == Kind::concatenate) return emit_copies(index);

    std::vector<Operand> operands = {in_loops(value, kResult, index)};
    if (value.total()) {
      operands[0].space = Space::partial;
      operands[0].offset -= program_.stages.back().total_offset;
    }
    // A scatter adds to its result, which starts as a copy of its first operand.
    const bool starts_as_copy = value.kind() == Kind::scatter;
    if (starts_as_copy && !in_place) emit_copy(value, window(index), value.operands[0]);
    for (int i = starts_as_copy ? 1 : 0; i < std::ssize(value.operands); ++i) {
      operands.push_back(in_loops(value, i, value.operands[i]));
    }
    append(value, loop_extents(value.tensor), operands, {}, 0);
  }

  // The window on value `index`, with its strides by the loop axes of `reader`.
  [[nodiscard]] Operand in_loops(const Value& reader, int operand, int index) const {
    const Value& value = plan_.values[index];
    Operand result = window(index);
    result.stride = {};
    for (int axis = 0; axis < value.tensor.rank(); ++axis) {
      const int loop_axis = loop_axis_of(reader.tensor, operand, axis);
      if (loop_axis != kNoAxis) result.stride[loop_axis] = value.stride[axis];
    }
    return result;
  }

  void emit_copy(const Value& value, const Operand& target, int source) {
    append(value, plan_.values[source].tensor.shape(), {target, window(source)},
           {{Op::copy, 0, {1, 1, 1}}}, 0);
  }

  void emit_copies(int index) {
    const Value& value = plan_.values[index];
    const int axis = value.tensor->attributes.axis;
    Operand target = window(index);
    for (const int part : value.operands) {
      const Tensor& tensor = plan_.values[part].tensor;
      if (plan_.values[part].inside < 0) emit_copy(value, target, part);
      target.offset += tensor.shape()[axis] * target.stride[axis] * size_of(tensor.dtype());
    }
  }

  void emit_map(int root) {
    std::vector<Operand> operands = {window(root)};
    std::unordered_map<int, int> numbers;  // What steps call each value.
    for (const int member : groups_[root]) {
      if (!plan_.values[member].kept) continue;
      numbers[member] = static_cast<int>(operands.size());
      operands.push_back(window(member));
    }
    const auto results = static_cast<int>(operands.size());
    for (const int member : groups_[root]) {
      for (const int source : plan_.values[member].operands) {
        if (plan_.values[source].group == root) continue;
        const auto number = static_cast<int>(operands.size());
        if (numbers.try_emplace(source, number).second) operands.push_back(window(source));
      }
    }
    const auto first_temporary = static_cast<int>(operands.size());
    int temporaries = 0;
    std::vector<int> spare;
    std::vector<Step> steps;
    for (const int member : groups_[root]) {
      const Value& value = plan_.values[member];
      Step& step = steps.emplace_back(Step{value.tensor->op, 0, {}});
      step.sources.fill(numbers[value.operands[0]]);
      for (std::size_t i = 0; i < value.operands.size(); ++i) {
        const Value& source = plan_.values[value.operands[i]];
        const int number = step.sources[i] = numbers[value.operands[i]];
        const bool dies = number >= first_temporary && source.readers.back() == member;
        if (dies && std::ranges::count(spare, number) == 0) spare.push_back(number);
      }
      if (value.kept) step.result = numbers[member];
      if (member == root || value.kept) continue;
      if (spare.empty()) spare.push_back(first_temporary + temporaries++);
      numbers[member] = step.result = spare.back();
      spare.pop_back();
    }
    append(plan_.values[root], plan_.values[root].tensor.shape(), operands, steps, temporaries,
           results);
  }

  void append(const Value& value, const Shape& extents, std::vector<Operand> operands,
              const std::vector<Step>& steps, int temporaries, int results = 1) {
    if (std::ranges::count(extents, 0) > 0) return;
    Stage& stage = program_.stages.back();
    const Attributes& attributes = value.tensor->attributes;
    const int batch_rank = value.kind() == Kind::matmul ? value.tensor.rank() - 2 : 0;
    Instruction instruction{
        .op = steps.empty() ? value.tensor->op : steps.back().op,
        .dtype = value.tensor.dtype(),
        .upper = attributes.upper,
        .rank = static_cast<int>(extents.size()) - batch_rank,
        .batch_rank = batch_rank,
        .extent = {},
        .row_axis = value.loop_axis,
        .first_operand = static_cast<int>(program_.operands.size()),
        .operand_count = static_cast<int>(operands.size()),
        .result_count = results,
        .first_step = static_cast<int>(program_.steps.size()),
        .step_count = static_cast<int>(steps.size()),
        .temporaries = temporaries,
        .last_reader = kReadElsewhere,
        .leaf = attributes.leaf,
        .limit = 0,
        .pitch = 0,
        .number = attributes.values.empty() ? 0 : attributes.values[0],
    };
    if (value.kind() == Kind::gather || value.kind() == Kind::scatter) {
      const Value& indexed = value.kind() == Kind::gather ? plan_.values[value.operands[0]] : value;
      instruction.limit = indexed.tensor.shape()[attributes.axis];
      instruction.pitch = indexed.stride[attributes.axis];
    }
    if (value.kind() == Kind::gram) instruction.limit = value.tensor->operands[0].shape()[1];
    std::ranges::copy(extents, instruction.extent.begin());
    if (value.tiled()) instruction.extent[value.loop_axis] = std::min(stage.tile, stage.rows);
    Index work = value.kind() == Kind::sparse ? value.tensor.size() : element_count(extents);
    if (value.kind() == Kind::sparse) {
      instruction.limit = attributes.shape[1];
      const Index entries = value.tensor->operands[2].size();
      const Index partners =
          value.tensor->op == Op::sparse_gram ? ceil_div(entries, extents[2]) : extents[1];
      if (value.tensor->op != Op::unpack) work = kStepWork * entries * partners;
    }
    if (value.kind() >= Kind::solve) work *= extents[1];
    if (value.kind() <= Kind::reduce) {
      const bool is_sequence = value.kind() == Kind::sequence;
      simplify_loops(instruction, operands,
                     is_sequence ? attributes.axis : reduced_axis(value.tensor));
      Index cost = steps.empty() ? 1 : 0;
      for (const Step& step : steps) cost += cost_of(step.op);
      work *= kStepWork * cost;
    }
    stage.work += work;
    program_.instructions.push_back(instruction);
    program_.operands.insert(program_.operands.end(), operands.begin(), operands.end());
    program_.steps.insert(program_.steps.end(), steps.begin(), steps.end());
  }

  const Plan& plan_;
  std::vector<std::vector<int>> groups_;     // By root: the values of its instruction, in order.
  std::vector<std::pair<int, int>> ranges_;  // By root: its instructions.
  ProgramStorage program_;
};

}  // namespace

ProgramStorage emit(const Plan& plan) { return Emitter(plan).run(); }

}  // namespace samebits::detail
