#include "backends/host/generated_map.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

namespace samebits::detail {
namespace {

constexpr Index kChunkBytes = 2048;

// Where an operand is transposed, a chunk has this many lines, so that squares can be moved.
constexpr Index kTransposedLines = 8;

bool is_staged(const Call& call, int operand) {
  const int inner = call.instruction->rank - 1;
  return call.stride(operand, inner) > 1 && call.extent[inner] > 1;
}

// Then one line of it stands for all.
bool has_equal_lines(const Call& call, int operand) {
  return call.instruction->rank > 1 && call.stride(operand, call.instruction->rank - 2) == 0;
}

}  // namespace

// Values are numbered as the operands that are read, and then as the steps.
class GeneratedMap::Writer {
 public:
  Writer(GeneratedMap& map, const Call& call, x86::Assembler& assembler)
      : map_(map),
        call_(call),
        assembler_(assembler),
        operands_(call.instruction->operand_count),
        steps_(call.steps, call.steps + call.instruction->step_count),
        values_(operands_ + steps_.size()) {
    number_values();
    for (int k = call.instruction->result_count; k < operands_; ++k)
      values_[k].array = is_staged(call, k) ? stage(map_.staged_reads_, k) : k;
  }

  void run() {
    for (int i = 0; i < std::ssize(steps_); ++i) {
      x86::has_code(steps_[i].op) ? add_code(i) : add_function(i);
      if (steps_[i].result < call_.instruction->result_count) add_result(i);
    }
    close(static_cast<int>(steps_.size()));
  }

 private:
  struct Known {
    int last_use = -1;  // A step.
    int array = -1;
    int in_block = -1;
  };

  void number_values() {
    std::vector<int> current(operands_ + call_.instruction->temporaries);
    for (int k = 0; k < operands_; ++k) current[k] = k;
    for (int i = 0; i < std::ssize(steps_); ++i) {
      for (int& source : steps_[i].sources) values_[source = current[source]].last_use = i;
      current[steps_[i].result] = operands_ + i;
    }
  }

  int stage(std::vector<Staged>& list, int operand) {
    return list.emplace_back(Staged{operand, map_.array_count_++}).chunk;
  }

  [[nodiscard]] int first_own_chunk() const {
    return operands_ + static_cast<int>(map_.staged_reads_.size());
  }

  int take_chunk() {
    if (spare_.empty()) return map_.array_count_++;
    const int chunk = spare_.back();
    spare_.pop_back();
    return chunk;
  }

  x86::LineLoop& loop() {
    return loop_ ? *loop_ : loop_.emplace(assembler_, call_.instruction->dtype);
  }

  x86::Place place_of(int array) {
    // Those of the reads come first, and no other value takes them over.
    if (const Index read = array - operands_; read >= 0) {
      const bool is_one_line = read < std::ssize(map_.staged_reads_) &&
                               has_equal_lines(call_, map_.staged_reads_[read].operand);
      return loop().array(array, is_one_line ? 0 : map_.pitch_, true);
    }
    const bool is_result = array < call_.instruction->result_count;
    return loop().array(array, map_.inner_ == 0 ? 0 : call_.stride(array, map_.outer_),
                        is_result || call_.stride(array, map_.inner_) != 0);
  }

  int in_block(int value) {
    Known& known = values_[value];
    if (known.in_block < 0)
      known.in_block = loop().block().read(call_.instruction->dtype, place_of(known.array));
    return known.in_block;
  }

  int in_chunk(int value) {
    const bool is_one_line = value < operands_ && has_equal_lines(call_, value);
    if (values_[value].array >= first_own_chunk() ||
        (values_[value].array >= operands_ && !is_one_line))
      return values_[value].array;
    const int held = in_block(value);
    values_[value].array = take_chunk();
    loop().block().write(held, place_of(values_[value].array));
    return values_[value].array;
  }

  void add_code(int index) {
    const auto [a, b, c] = steps_[index].sources;
    const std::array sources = {in_block(a), in_block(b), in_block(c)};
    const int value = operands_ + index;
    values_[value].in_block =
        loop().block().apply(steps_[index].op, call_.instruction->dtype, sources);
    // What a later part reads is stored at once, which frees its register.
    for (int later = index + 1; later <= values_[value].last_use; ++later) {
      if (!x86::has_code(steps_[later].op)) in_chunk(value);
    }
  }

  void add_function(int index) {
    const int a = in_chunk(steps_[index].sources[0]);
    const int b = in_chunk(steps_[index].sources[1]);
    close(index);
    const int result = values_[operands_ + index].array = take_chunk();
    map_.parts_.push_back({.op = steps_[index].op, .arrays = {result, a, b}});
  }

  void add_result(int index) {
    const int operand = steps_[index].result;
    const int array = is_staged(call_, operand) ? stage(map_.staged_results_, operand) : operand;
    const int held = in_block(operands_ + index);
    loop().block().write(held, place_of(array));
  }

  // Ends the code before a step.
  void close(int step) {
    if (loop_) map_.parts_.push_back({.code = loop_->emit(map_.pitch_ * map_.item_)});
    loop_.reset();
    for (Known& known : values_) {
      known.in_block = -1;
      if (known.array >= first_own_chunk() && known.last_use < step)
        spare_.push_back(std::exchange(known.array, -1));
    }
  }

  GeneratedMap& map_;
  const Call& call_;
  x86::Assembler& assembler_;
  int operands_;
  std::vector<Step> steps_;
  std::vector<Known> values_;
  std::vector<int> spare_;  // Chunks.
  std::optional<x86::LineLoop> loop_;
};

bool GeneratedMap::suits(const Call& call) {
  const Instruction& instruction = *call.instruction;
  if (primitive(instruction.op).kind != Kind::map || !is_float(instruction.dtype)) return false;
  for (int k = 0; instruction.rank > 1 && k < instruction.operand_count; ++k) {
    const Index line = call.stride(k, instruction.rank - 2) * size_of(instruction.dtype);
    if (!x86::fits_displacement(line)) return false;
  }
  return instruction.step_count > 1 || x86::has_code(instruction.op);
}

GeneratedMap::GeneratedMap(const Call& call, const TypedKernels& kernels, x86::Assembler& assembler)
    : kernels_(kernels),
      assembler_(assembler),
      inner_(call.instruction->rank - 1),
      outer_(std::max(0, inner_ - 1)),
      item_(size_of(call.instruction->dtype)),
      most_lines_(inner_ == 0 ? 1 : call.extent[outer_]),
      pitch_(call.extent[inner_]),
      array_count_(call.instruction->operand_count) {
  bool stages = false, transposes = false;
  for (int k = 0; k < call.instruction->operand_count; ++k) {
    stages = stages || is_staged(call, k);
    transposes = transposes || (is_staged(call, k) && !has_equal_lines(call, k));
  }
  const std::span steps(call.steps, call.instruction->step_count);
  const bool has_functions = !std::ranges::all_of(steps, x86::has_code, &Step::op);
  const Index room = kChunkBytes / item_;
  if (stages || has_functions) {
    const Index least_lines = stages ? std::min(most_lines_, kTransposedLines) : 1;
    const bool is_narrow = transposes || has_functions;
    pitch_ = std::min(pitch_, room / (is_narrow ? floor_of_two(least_lines) : 1));
    if (is_narrow) most_lines_ = room / pitch_;
  }
  Writer(*this, call, assembler).run();
}

Workspace GeneratedMap::prepare(Call& call, Kernel& kernel) const {
  const void* const self = this;
  std::memcpy(call.plan.data(), static_cast<const void*>(&self), sizeof self);
  kernel = [](const Call& own) {
    const void* map = nullptr;
    std::memcpy(static_cast<void*>(&map), own.plan.data(), sizeof map);
    static_cast<const GeneratedMap*>(map)->run(own);
  };
  const Index chunks = array_count_ - call.instruction->operand_count;
  return {(chunks * kChunkBytes) + (array_count_ * Index{sizeof(std::byte*)})};
}

void GeneratedMap::run(const Call& call) const {
  const int operands = call.instruction->operand_count;
  const Index length = call.extent[inner_];
  const Index lines = inner_ == 0 ? 1 : call.extent[outer_];
  if (array_count_ == operands && inner_ <= 1)
    return assembler_.function_at<x86::LineFunction>(parts_[0].code)(call.data, lines,
                                                                     length * item_);

  const int chunks = array_count_ - operands;
  auto** const starts = reinterpret_cast<std::byte**>(call.workspace + (chunks * kChunkBytes));
  for (int i = 0; i < chunks; ++i) starts[operands + i] = call.workspace + (i * kChunkBytes);
  PerAxis position{};
  do {
    for (Index line = 0; line < lines; line += most_lines_) {
      position[outer_] = line;
      for (Index first = 0; first < length; first += pitch_) {
        position[inner_] = first;
        for (int k = 0; k < operands; ++k)
          starts[k] =
              call.data[k] + (offset_of(position, call.operands[k].stride, inner_ + 1) * item_);
        run_chunk(call, starts, std::min(most_lines_, lines - line),
                  std::min(pitch_, length - first));
      }
    }
  } while (advance(position, call.extent, outer_));
}

void GeneratedMap::run_chunk(const Call& call, std::byte* const* starts, Index lines,
                             Index length) const {
  const auto lines_of = [&](int operand) {
    return Lines{starts[operand], call.stride(operand, outer_), call.stride(operand, inner_)};
  };
  for (const auto [operand, chunk] : staged_reads_)
    kernels_.move_lines(lines_of(operand), {starts[chunk], pitch_, 1},
                        has_equal_lines(call, operand) ? 1 : lines, length);
  for (const Part& part : parts_) {
    if (part.code >= 0) {
      assembler_.function_at<x86::LineFunction>(part.code)(starts, lines, length * item_);
    } else {
      const auto [result, a, b] = part.arrays;
      kernels_.apply(part.op, starts[result], starts[a], starts[b],
                     ((lines - 1) * pitch_) + length);
    }
  }
  for (const auto [operand, chunk] : staged_results_)
    kernels_.move_lines({starts[chunk], pitch_, 1}, lines_of(operand), lines, length);
}

}  // namespace samebits::detail
