#include "backends/host/scalar_code.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "backends/host/costs.h"
#include "backends/host/generated_steps.h"

namespace samebits::detail {
namespace {

// A kernel's start, and each of its steps, in scalar steps.
constexpr Index kKernelCost = 30;
constexpr Index kKernelStepCost = 3;

// In machine code, a term takes a small part of a step's time.
constexpr Index kMostGeneratedTerms = 216;

// Up to here, some lanes of a leaf stay empty.
constexpr Index kMostScalarTerms = kLanes / 2;

// Steps that call one another. Without optimisation, each takes a frame of the stack.
constexpr std::size_t kLongestChain = 512;

// Steps in one piece of machine code, which bounds its share of the stack.
constexpr std::size_t kLongestRun = 256;

constexpr NumberPlace kZeroRegister{};

// Writes instructions out element by element. A result that nothing reads after them stays in a
// register, and is not made at all unless they read it.
class Scalariser {
 public:
  Scalariser(const Program& program, int first, int end, const KernelSet& kernels)
      : kernels_(kernels) {
    for (int index = first; index < end; ++index) {
      instruction_ = &program.instructions[index];
      operands_ = program.operands + instruction_->first_operand;
      is_read_later_ = instruction_->last_reader >= end;
      add_instruction({program.steps + instruction_->first_step,
                       static_cast<std::size_t>(instruction_->step_count)});
    }
    drop_dead_steps();
  }

  [[nodiscard]] std::vector<PendingStep>& steps() { return steps_; }
  [[nodiscard]] Index register_count() const { return registers_; }

 private:
  void add_instruction(std::span<const Step> steps) {
    const Kind kind = primitive(instruction_->op).kind;
    PerAxis results = instruction_->extent;
    if (kind >= Kind::reduce) results[instruction_->rank - 1] = 1;
    position_ = {};
    do {
      if (kind == Kind::map) {
        write(mapped(steps));
      } else if (kind == Kind::convert) {
        write(converted());
      } else {
        write(kind == Kind::matmul ? chain() : reduced());
      }
    } while (advance(position_, results, instruction_->rank + instruction_->batch_rank));
  }

  [[nodiscard]] NumberPlace place_of(int number, Index term) const {
    const Operand& operand = operands_[number];
    const Index element =
        offset_of(position_, operand.stride, instruction_->rank + instruction_->batch_rank) +
        (term * operand.stride[instruction_->rank - 1]);
    return {operand.space, operand.space == Space::argument ? operand.argument : 0,
            operand.offset + (element * size_of(operand.dtype))};
  }

  [[nodiscard]] NumberPlace read(int operand, Index term = 0) const {
    const NumberPlace place = place_of(operand, term);
    const auto held = held_.find(place);
    return held == held_.end() ? place : held->second;
  }

  // What lies in the arena or an argument may be overwritten, so no other place stands for it.
  void write(NumberPlace value) {
    const bool is_own = value.space == Space::tile || value.space == Space::constant;
    if (!is_own || (is_read_later_ && value != fresh_)) value = apply(Op::copy, value);
    const NumberPlace place = place_of(0, 0);
    if (is_read_later_) steps_.back().places[0] = value = place;
    held_[place] = value;
    fresh_ = {.offset = -1};
  }

  NumberPlace add_step(ScalarKernel kernel, Op op, NumberPlace a, NumberPlace b, NumberPlace c) {
    fresh_ = {.offset = registers_++};
    steps_.push_back({kernel, op, instruction_->dtype, {fresh_, a, b, c}});
    return fresh_;
  }

  NumberPlace apply(Op op, NumberPlace a, NumberPlace b = kZeroRegister,
                    NumberPlace c = kZeroRegister) {
    const DType dtype = instruction_->dtype;
    if (primitive(op).arity < 3) c = kZeroRegister;  // No run need then find where it lies.
    if (primitive(op).arity < 2) b = kZeroRegister;
    return add_step(
        is_float(dtype) ? kernels_.of(dtype).scalar(op) : integer_scalar_kernel(op, dtype), op, a,
        b, c);
  }

  NumberPlace mapped(std::span<const Step> steps) {
    std::vector<NumberPlace> values(instruction_->operand_count + instruction_->temporaries);
    for (int k = 1; k < instruction_->operand_count; ++k) values[k] = read(k);
    for (const auto& [op, result, from] : steps) {
      values[result] = op == Op::copy
                           ? values[from[0]]
                           : apply(op, values[from[0]], values[from[1]], values[from[2]]);
    }
    return values[0];
  }

  NumberPlace converted() {
    const NumberPlace from = read(1);
    if (instruction_->op == Op::bitcast) return from;
    return add_step(conversion_scalar_kernel(instruction_->dtype, operands_[1].dtype), Op::convert,
                    from, kZeroRegister, kZeroRegister);
  }

  NumberPlace chain() {
    NumberPlace total = kZeroRegister;
    for (Index term = 0; term < instruction_->extent[2]; ++term)
      total = apply(Op::fma, read(1, term), read(2, term), total);
    return total;
  }

  // The zeros that lanes start from can only turn a total of -0 into +0, as one at the end does.
  NumberPlace reduced() {
    const Op op = instruction_->op;
    const Index count = instruction_->extent[instruction_->rank - 1];
    std::array<NumberPlace, kMostScalarTerms> lanes;
    for (Index i = 0; i < count; ++i)
      lanes[i] = op == Op::dot ? apply(Op::multiply, read(1, i), read(2, i)) : read(1, i);
    for (Index half = kMostScalarTerms / 2; half > 0; half /= 2) {
      for (Index i = 0; i < std::min(half, count - half); ++i)
        lanes[i] = apply(merge_op(op), lanes[i], lanes[i + half]);
    }
    return op == Op::max ? lanes[0] : apply(Op::add, lanes[0], kZeroRegister);
  }

  void drop_dead_steps() {
    std::vector<bool> is_read(registers_);
    for (PendingStep& step : std::views::reverse(steps_)) {
      if (step.places[0].space == Space::tile && !is_read[step.places[0].offset]) {
        step.kernel = nullptr;
        continue;
      }
      for (const NumberPlace& place : step.places) {
        if (place.space == Space::tile) is_read[place.offset] = true;
      }
    }
    std::erase_if(steps_, [](const PendingStep& step) { return step.kernel == nullptr; });
  }

  const KernelSet& kernels_;
  const Instruction* instruction_ = nullptr;
  const Operand* operands_ = nullptr;
  bool is_read_later_ = false;
  PerAxis position_{};
  NumberPlace fresh_{.offset = -1};  // The last step's result, while nothing else knows of it.
  Index registers_ = 1;
  std::map<NumberPlace, NumberPlace> held_;
  std::vector<PendingStep> steps_;
};

// Cuts the steps into those that run by themselves and runs of machine code, and marks the results
// that need not leave theirs.
std::vector<std::span<const PendingStep>> cut_into_runs(std::span<PendingStep> steps,
                                                        Index registers, bool generates) {
  std::vector<std::span<const PendingStep>> runs;
  for (std::size_t first = 0, end = 1; first < steps.size(); first = end++) {
    while (generates && can_generate(steps[first]) && end < steps.size() &&
           end - first < kLongestRun && can_generate(steps[end]))
      ++end;
    runs.emplace_back(steps.subspan(first, end - first));
  }
  std::vector<const PendingStep*> last_runs(registers);  // The first step of each.
  for (const std::span<const PendingStep> run : runs) {
    for (const PendingStep& step : run) {
      for (const NumberPlace& place : step.places) {
        if (place.space == Space::tile) last_runs[place.offset] = run.data();
      }
    }
  }
  for (PendingStep& step : steps) {
    const NumberPlace& result = step.places[0];
    step.leaves_run = result.space != Space::tile || last_runs[result.offset] > &step;
  }
  return runs;
}

}  // namespace

bool suits_scalar_code(const Program& program, int instruction, const KernelSet& kernels) {
  const Instruction& own = program.instructions[instruction];
  const Kind kind = primitive(own.op).kind;
  if (kernels.of(DType::f64).scalar == nullptr || own.result_count > 1) return false;
  Index count = 1;
  for (int axis = 0; axis < own.rank + own.batch_rank; ++axis) count *= own.extent[axis];
  if (kind == Kind::reduce && own.extent[own.rank - 1] > kMostScalarTerms) return false;
  if (kind == Kind::reduce || kind == Kind::matmul)
    return count <=
           (kernels.generates_code && is_float(own.dtype) ? kMostGeneratedTerms : kKernelCost);
  if (kind != Kind::map && kind != Kind::convert) return false;
  const Index each = step_cost(program, own);
  return count * std::max<Index>(1, each) <=
         kKernelCost + (kKernelStepCost * own.step_count) + each;
}

ScalarCode::ScalarCode(const Program& program, int first, int end, const KernelSet& kernels,
                       x86::Assembler* assembler)
    : assembler_(assembler) {
  Scalariser written(program, first, end, kernels);
  registers_.resize(written.register_count());
  const auto runs = cut_into_runs(written.steps(), written.register_count(), assembler != nullptr);
  const ScalarStep stop = {[](const ScalarStep*) {}, {}};
  steps_.assign(runs.size() + ceil_div(std::ssize(runs), kLongestChain), stop);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    ScalarStep& step = steps_[i + (i / kLongestChain)];
    std::array<NumberPlace, 4> places = runs[i][0].places;
    step.kernel = runs[i][0].kernel;
    if (assembler != nullptr && runs[i].size() > 1) {
      generated_.emplace_back(&step, generate_steps(runs[i], *assembler));
      places = {{{Space::constant}, {Space::constant}, {Space::arena}, {Space::tile}}};
    }
    for (std::size_t k = 0; k < places.size(); ++k) {
      const auto [space, argument, offset] = places[k];
      std::byte*& place = step.places[k];
      if (space == Space::tile) {
        place = reinterpret_cast<std::byte*>(&registers_[offset]);
      } else if (space == Space::constant) {
        place = const_cast<std::byte*>(program.constants) + offset;  // It is only read.
      } else {
        (space == Space::arena ? in_arena_ : in_arguments_).push_back({&place, argument, offset});
      }
    }
  }
}

void ScalarCode::locate(Region arena) {
  for (const Reference& reference : in_arena_) *reference.place = arena.address + reference.offset;
  for (const auto& [step, code] : generated_)
    step->kernel = assembler_->function_at<ScalarKernel>(code);
}

void ScalarCode::run(std::span<const Region> arguments) {
  for (const Reference& reference : in_arguments_)
    *reference.place = arguments[reference.argument].address + reference.offset;
  if (std::exchange(arguments_, arguments.data()) != arguments.data()) {
    for (const auto& [step, code] : generated_)
      step->places[0] = reinterpret_cast<std::byte*>(const_cast<Region*>(arguments_));
  }
  for (std::size_t i = 0; i < steps_.size(); i += kLongestChain + 1) steps_[i].kernel(&steps_[i]);
}

}  // namespace samebits::detail
