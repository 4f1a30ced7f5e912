#include "runtime/stage_pass.h"

#include <algorithm>
#include <map>

#include "core/float_mode.h"
#include "core/packing.h"
#include "graph/primitives.h"
#include "runtime/context.h"

namespace samebits::detail {
namespace {

// Some bytes of the arena, which is number -1, or of an argument.
struct Piece {
  int argument;
  Index offset;
  Buffer bytes;

  void fields(auto& each) { each(argument, offset, bytes); }
};

struct Argument {
  int array;  // The home's, or -1.
  Index bytes;
};

// A stage, ready to run in the process that has unpacked it.
struct Unpacked {
  explicit Unpacked(std::string_view packed) : rest{packed} {
    rest(index, program.stages, program.instructions, program.operands, program.steps,
         program.constants, program.arena_bytes);
    executable = context().backend->load(program.view());
  }

  Packing<true> rest;
  int index = 0;
  ProgramStorage program;
  std::unique_ptr<Executable> executable;
};

// From an operand's first element to the end of its last, over all the rows.
Index reach_of(const Operand& operand, const Instruction& instruction, Index rows) {
  Index last = 0;
  for (int axis = 0; axis < instruction.rank + instruction.batch_rank; ++axis)
    last += ((axis == instruction.row_axis ? rows : instruction.extent[axis]) - 1) *
            operand.stride[axis];
  // An operand that is indexed reaches further than its strides show.
  const Kind kind = primitive(instruction.op).kind;
  if (kind == Kind::gather) last += (instruction.limit - 1) * instruction.pitch;
  if (kind == Kind::sparse && last == 0) last = 3 * instruction.limit;
  return (last + 1) * size_of(operand.dtype);
}

}  // namespace

void StagePass::reserve(int workers, Index partials) {
  executable_.reserve(workers);
  if (std::ssize(spare_) < partials) spare_.resize(partials);
  for (Index i = 1; i < partials; ++i) {
    if (spare_[i].bytes < stage_.partial_bytes) spare_[i] = backend_.allocate(stage_.partial_bytes);
  }
}

Region StagePass::memory_of(Index partial) {
  return partial == 0 ? bindings_.arena.part(stage_.total_offset, stage_.partial_bytes)
                      : spare_[partial].part(0, stage_.partial_bytes);
}

std::string StagePass::packed(const RowHome& home) const {
  std::vector<Argument> arguments;
  for (const Region& region : bindings_.arguments)
    arguments.push_back({home.array_at(region.address), region.bytes});
  std::map<std::pair<int, Index>, Index> reaches;  // By argument and offset.
  for (const Instruction& instruction :
       std::span(program_.instructions)
           .subspan(stage_.first_instruction, stage_.instruction_count)) {
    for (const Operand& operand :
         std::span(program_.operands)
             .subspan(instruction.first_operand, instruction.operand_count)) {
      const bool is_given =
          operand.space == Space::argument && arguments[operand.argument].array < 0;
      if (!is_given && operand.space != Space::arena) continue;
      Index& reach = reaches[{is_given ? operand.argument : -1, operand.offset}];
      reach = std::max(reach, reach_of(operand, instruction, stage_.rows));
    }
  }
  std::vector<Piece> pieces;
  for (const auto& [place, reach] : reaches) {
    const auto [argument, offset] = place;
    const Region whole = argument < 0 ? bindings_.arena : bindings_.arguments[argument];
    pieces.push_back(
        {argument, offset, {whole.part(offset, std::min(reach, whole.bytes - offset)), {}}});
  }
  return pack(index_, program_.stages, program_.instructions, program_.operands, program_.steps,
              program_.constants, program_.arena_bytes, arguments, pieces);
}

std::string run_packed_stage(std::string_view packed, std::span<const Region> arrays,
                             Index first_row, Index rows) {
  const DefaultFloatMode mode;
  Unpacked own(packed);
  std::vector<Argument> arguments;
  std::vector<Piece> pieces;
  own.rest(arguments, pieces);
  const Buffer arena = allocate_host(own.program.arena_bytes);
  std::vector<Buffer> memory;
  memory.reserve(arguments.size());
  for (const auto& [array, bytes] : arguments)
    memory.push_back(array < 0 ? allocate_host(bytes) : Buffer{arrays[array], {}});
  for (const auto& [argument, offset, bytes] : pieces)
    copy_bytes(bytes, (argument < 0 ? arena : memory[argument]).part(offset, bytes.bytes));

  const std::vector<Region> regions(memory.begin(), memory.end());
  const Bindings bindings{regions, arena};
  std::vector<Buffer> spare;
  StagePass pass(*context().backend, own.program, *own.executable, own.index, bindings, spare);
  const Index leaf = pass.size().leaf;
  const Index leaves = ceil_div(rows, leaf);
  ThreadExecutor threads;
  run_subtree(pass, {first_row / leaf, leaves}, 0, leaves, threads, [] {});
  return bytes_in(pass.memory_of(0));
}

std::string merge_packed_stage(std::string_view packed, std::string left, std::string right) {
  const DefaultFloatMode mode;
  const Unpacked own(packed);
  own.executable->merge(own.index, region_of(left), region_of(right));
  return left;
}

}  // namespace samebits::detail
