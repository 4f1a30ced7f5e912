#include "backends/host/interpreter.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "backends/host/generated_map.h"
#include "backends/host/pieces.h"
#include "backends/host/scalar_code.h"
#include "core/error.h"
#include "core/interruption.h"
#include "core/thread_pool.h"
#include "graph/primitives.h"

namespace samebits::detail {
namespace {

// What is worked out once about an instruction.
struct Slot {
  Call call;
  Kernel kernel = nullptr;
  std::unique_ptr<ScalarCode> code;  // In place of the kernels from this one up to `next`.
  int next = 0;
  std::unique_ptr<GeneratedMap> map;
  std::unique_ptr<Pieces> pieces;  // With them, `call` is for one.
  Index workspace = 0;             // Offsets are into a worker's memory.
  // A reduction over rows keeps a stack of subtrees. Its bottom is in the partial.
  Index total_count = 0;
  Index stack = 0;
  Index stack_step = 0;
  // A product's share of the upcoming rows, from and to, in parts of the stage's products.
  Index share_begin = 0, share_end = 0;
};

// The widest operand that a stage's products read straight from memory, row after row.
struct Stream {
  const Operand* operand = nullptr;
  Index row_bytes = 0;
  Index shares = 0;
};

// An operand that lies in an argument, and so may move from one run to the next.
struct Reference {
  int operand, argument;
  Index offset;
};

struct Worker {
  Buffer memory;  // One tile's intermediates, then stacks and workspaces.
  std::vector<Call> calls;
  std::vector<std::byte*> data;
  std::vector<std::byte*> piece_data;
};

// An operand of a pass that lies outside the tile, and has the rows.
struct Mover {
  int operand;
  Index row_bytes;
};

// The rows of one subtree, and the tile among them that is being run.
struct Cursor {
  Index begin, end, row, rows;
};

void run_batch(const Call& batch) {
  const Instruction& instruction = *batch.instruction;
  std::array<std::byte*, 3> data{};
  Call call = batch;
  call.data = data.data();
  PerAxis extent{};
  std::copy_n(batch.extent.begin() + instruction.rank, instruction.batch_rank, extent.begin());
  PerAxis position{};
  do {
    for (int k = 0; k < 3; ++k) {
      data[k] = batch.data[k];
      for (int axis = 0; axis < instruction.batch_rank; ++axis) {
        data[k] +=
            position[axis] * batch.stride(k, instruction.rank + axis) * size_of(instruction.dtype);
      }
    }
    batch.each_matrix(call);
    call.warm = true;
  } while (advance(position, extent, instruction.batch_rank));
}

// A loop may give its body the same memory for a state and for its update.
bool may_copy_in_place(const Instruction& instruction, const Operand* operands) {
  return instruction.op == Op::copy && instruction.step_count == 1 &&
         operands[0].space == Space::argument && operands[1].space == Space::argument &&
         operands[0].stride == operands[1].stride;
}

void copy_unless_in_place(const Call& call) {
  if (call.data[0] != call.data[1]) call.each_matrix(call);
}

Workspace sparse_workspace(const Instruction& instruction) {
  Index count = instruction.extent[1];
  if (sums_sparse_rows(instruction.op))
    count += (tree_depth(ceil_div(instruction.extent[2], instruction.leaf)) - 1) *
             result_count(instruction);
  return {count * size_of(instruction.dtype)};
}

class Interpreter final : public Executable {
 public:
  Interpreter(const Program& program, const KernelSet& kernels)
      : program_(program),
        kernels_(kernels),
        slots_(program.instruction_count),
        streams_(program.stage_count),
        references_(program.stage_count),
        movers_(program.stage_count) {
    if (kernels.generates_code && x86::may_run_code()) assembler_.emplace();
    for (int stage = 0; stage < program.stage_count; ++stage) prepare(stage);
    if (assembler_) assembler_->finish();
    reserve(1);
  }

  void reserve(int workers) override {
    while (std::ssize(workers_) < workers) {
      Worker worker{lent_ == nullptr ? allocate_host(worker_bytes_) : Buffer{},
                    {},
                    std::vector<std::byte*>(program_.operand_count),
                    std::vector<std::byte*>(most_piece_operands_)};
      for (const Slot& slot : slots_) {
        Call& call = worker.calls.emplace_back(slot.call);
        if (slot.kernel != nullptr) call.data = &worker.data[call.instruction->first_operand];
      }
      workers_.push_back(std::move(worker));
      locate_workspaces(std::ssize(workers_) - 1);
    }
  }

  [[nodiscard]] Index worker_bytes() const override { return round_up(worker_bytes_, kCacheLine); }

  void lend(std::byte* memory) override {
    if (std::exchange(lent_, memory) == memory) return;
    for (Index number = 0; number < std::ssize(workers_); ++number) locate_workspaces(number);
  }

  void run_once(int index, const Bindings& bindings, int threads) override {
    const Stage& stage = program_.stages[index];
    if (threads > 1 && most_piece_operands_ > 0) reserve(threads);
    Worker& worker = workers_[0];
    if (bindings.arena.address != located_arena_) locate_fixed(bindings);
    std::byte** const data = worker.data.data();
    for (const Reference& reference : references_[index]) {
      data[reference.operand] = bindings.arguments[reference.argument].address + reference.offset;
    }
    const int end = end_of(stage);
    for (int i = stage.first_instruction; i < end; i = slots_[i].next) {
      if (slots_[i].code) {
        slots_[i].code->run(bindings.arguments);
        continue;
      }
      Call& call = worker.calls[i];
      call.threads = threads;
      slots_[i].pieces ? run_pieces(i, threads) : slots_[i].kernel(call);
      if (stage.work >= kWorkPerThread && interrupted()) return;
    }
  }

  void run_rows(int index, const Bindings& bindings, Subtree leaves, Region partial,
                int worker_index) override {
    const Stage& stage = program_.stages[index];
    const Stream& stream = streams_[index];
    Worker& worker = workers_[worker_index];
    Cursor at{};
    at.begin = leaves.first * stage.leaf;
    at.end = std::min(stage.rows, at.begin + (leaves.count * stage.leaf));
    aim(stage, bindings, partial, worker);
    Index aimed = 0;  // The row at which the operands point.
    for (at.row = at.begin; at.row < at.end && !interrupted(); at.row += at.rows) {
      at.rows = std::min(stage.tile, at.end - at.row);
      const Index moved = at.row - std::exchange(aimed, at.row);
      for (const Mover& mover : movers_[index])
        worker.data[mover.operand] += moved * mover.row_bytes;
      // The forward products take about half of a tile's time, so fetching a little over half a
      // tile ahead keeps in front of them with the least room in the cache.
      Region upcoming;
      if (const Index next = at.row + (at.rows * 5 / 8);
          stream.operand != nullptr && next < at.end) {
        upcoming = {locate(*stream.operand, bindings, partial, worker) + (next * stream.row_bytes),
                    std::min(stage.tile, at.end - next) * stream.row_bytes};
      }
      for (int i = stage.first_instruction; i < end_of(stage); ++i) {
        const Slot& slot = slots_[i];
        Call& call = worker.calls[i];
        call.extent[call.instruction->row_axis] = at.rows;
        call.warm = at.row != at.begin;
        if (slot.share_end > 0 && stream.operand != nullptr) {
          const Index skip = upcoming.bytes * slot.share_begin / stream.shares;
          call.ahead =
              upcoming.part(skip, (upcoming.bytes * slot.share_end / stream.shares) - skip);
        }
        if (slot.total_count == 0) {
          slot.kernel(call);
        } else {
          add_to_total(slot, call, at, stage.tile, worker);
        }
      }
    }
  }

  void merge(int index, Region left, Region right) override {
    const Stage& stage = program_.stages[index];
    for (int i = stage.first_instruction; i < end_of(stage); ++i) {
      if (slots_[i].total_count == 0) continue;
      const Index offset = slots_[i].call.operands[0].offset;
      merge_total(slots_[i], left.address + offset, right.address + offset);
    }
  }

 private:
  static int end_of(const Stage& stage) {
    return stage.first_instruction + stage.instruction_count;
  }

  void locate_workspaces(Index number) {
    Worker& worker = workers_[number];
    if (lent_ != nullptr) worker.memory = {{lent_ + (number * worker_bytes()), worker_bytes_}, {}};
    for (std::size_t i = 0; i < slots_.size(); ++i)
      worker.calls[i].workspace = worker.memory.address + slots_[i].workspace;
  }

  // Each thread takes one run of them, and so tends to read what it wrote itself.
  void run_pieces(int index, int threads) {
    const Slot& slot = slots_[index];
    const Pieces& pieces = *slot.pieces;
    const int axis = pieces.piece.row_axis;
    const Index length = pieces.piece.extent[axis];
    const Index count = ceil_div(pieces.extent, length);
    const Index tasks = std::min({Index{threads}, count, pieces.work / kWorkPerShare});
    std::byte* const* const whole = workers_[0].calls[index].data;
    parallel_for(threads, tasks, [&](Index task, int worker) {
      Call call = workers_[worker].calls[index];
      call.data = workers_[worker].piece_data.data();
      call.threads = 1;
      for (Index piece = count * task / tasks; piece < count * (task + 1) / tasks && !interrupted();
           ++piece) {
        const Index first = piece * length;
        for (int k = 0; k < pieces.piece.operand_count; ++k)
          call.data[k] =
              whole[k] + (first * call.stride(k, axis) * size_of(call.operands[k].dtype));
        call.extent[axis] = std::min(length, pieces.extent - first);
        slot.kernel(call);
        call.warm = true;
      }
    });
  }

  // The instruction that a slot's kernel sees.
  const Instruction& prepare_pieces(const Stage& stage, int index) {
    const Instruction& whole = program_.instructions[index];
    const std::optional<Pieces> pieces =
        stage.rows == 0 ? cut_into_pieces(program_, whole) : std::nullopt;
    if (!pieces || may_copy_in_place(whole, program_.operands + whole.first_operand)) return whole;
    most_piece_operands_ = std::max(most_piece_operands_, whole.operand_count);
    slots_[index].pieces = std::make_unique<Pieces>(*pieces);
    return slots_[index].pieces->piece;
  }

  // Sets the slot's `next` in any case.
  bool prepare_scalar_code(const Stage& stage, int first) {
    int end = first;
    while (stage.rows == 0 && end < end_of(stage) && suits_scalar_code(program_, end, kernels_))
      ++end;
    slots_[first].next = std::max(end, first + 1);
    if (end > first)
      slots_[first].code = std::make_unique<ScalarCode>(program_, first, end, kernels_,
                                                        assembler_ ? &*assembler_ : nullptr);
    return end > first;
  }

  Workspace choose_kernel(const Instruction& instruction, Slot& slot) {
    const Kind kind = primitive(instruction.op).kind;
    const TypedKernels& typed = kernels_.of(instruction.dtype);
    slot.call = {.instruction = &instruction,
                 .operands = program_.operands + instruction.first_operand,
                 .steps = program_.steps + instruction.first_step,
                 .extent = instruction.extent};
    if (assembler_ && GeneratedMap::suits(slot.call)) {
      slot.map = std::make_unique<GeneratedMap>(slot.call, typed, *assembler_);
      return slot.map->prepare(slot.call, slot.kernel);
    }
    slot.kernel = typed[kind].run;
    Workspace workspace = kind == Kind::sparse ? sparse_workspace(instruction) : Workspace{};
    if (typed[kind].prepare != nullptr) workspace = typed[kind].prepare(slot.call, slot.kernel);
    ensure(slot.kernel != nullptr, "an instruction has a kernel");
    return workspace;
  }

  void prepare(int index) {
    const Stage& stage = program_.stages[index];
    Index used = stage.tile_bytes;
    const auto take = [&](Index bytes) {
      used += round_up(bytes, kCacheLine);
      return used - round_up(bytes, kCacheLine);
    };
    std::vector<Slot*> sharing;  // These keep nothing in their workspace between calls.
    Index shared_bytes = 0;
    for (int i = stage.first_instruction; i < end_of(stage); i = slots_[i].next) {
      if (prepare_scalar_code(stage, i)) continue;
      const Instruction& instruction = prepare_pieces(stage, i);
      const Kind kind = primitive(instruction.op).kind;
      Slot& slot = slots_[i];
      const auto [bytes, lasts] = choose_kernel(instruction, slot);
      if (instruction.batch_rank > 0 && !slot.call.whole_batch)
        slot.call.each_matrix = std::exchange(slot.kernel, run_batch);
      if (may_copy_in_place(instruction, slot.call.operands))
        slot.call.each_matrix = std::exchange(slot.kernel, copy_unless_in_place);
      if (stage.rows == 0 || !lasts) {
        sharing.push_back(&slot);
        shared_bytes = std::max(shared_bytes, bytes);
      } else {
        slot.workspace = take(bytes);
      }
      if (slot.call.operands[0].space == Space::partial) {
        slot.total_count = result_count(instruction);
        slot.stack_step = round_up(slot.total_count * size_of(instruction.dtype), kCacheLine);
        slot.stack =
            take((tree_depth(ceil_div(stage.rows, instruction.leaf)) - 1) * slot.stack_step);
      }
      for (int k = 0; k < instruction.operand_count; ++k) {
        const Operand& operand = slot.call.operands[k];
        const Index row_bytes = stage.rows == 0 || operand.space == Space::tile
                                    ? 0
                                    : operand.stride[instruction.row_axis] * size_of(operand.dtype);
        if (row_bytes != 0) movers_[index].push_back({instruction.first_operand + k, row_bytes});
        if (operand.space != Space::argument) continue;
        references_[index].push_back(
            {instruction.first_operand + k, operand.argument, operand.offset});
      }
      if (stage.rows > 0 && kind == Kind::matmul && instruction.batch_rank == 0)
        join_stream(slot, streams_[index]);
    }
    const Index shared = take(shared_bytes);
    for (Slot* slot : sharing) slot->workspace = shared;
    worker_bytes_ = std::max(worker_bytes_, used);
  }

  static void join_stream(Slot& slot, Stream& stream) {
    const Instruction& product = *slot.call.instruction;
    slot.share_begin = stream.shares;
    stream.shares += ceil_div(product.extent[0] * product.extent[1] * product.extent[2], 1024);
    slot.share_end = stream.shares;
    for (const Operand& operand : std::span(slot.call.operands + 1, 2)) {
      const Index row_bytes = operand.stride[product.row_axis] * size_of(product.dtype);
      if (operand.space == Space::argument && row_bytes > std::max(kCacheLine, stream.row_bytes)) {
        stream = {&operand, row_bytes, stream.shares};
      }
    }
  }

  [[nodiscard]] std::byte* locate(const Operand& operand, const Bindings& bindings, Region partial,
                                  const Worker& worker) const {
    switch (operand.space) {
      case Space::argument:
        return bindings.arguments[operand.argument].address + operand.offset;
      case Space::constant:
        return const_cast<std::byte*>(program_.constants) + operand.offset;  // It is only read.
      case Space::arena:
        return bindings.arena.address + operand.offset;
      case Space::tile:
        return worker.memory.address + operand.offset;
      case Space::partial:
        break;
    }
    return partial.address + operand.offset;
  }

  // For the stages that run once. Only their references need be found again.
  void locate_fixed(const Bindings& bindings) {
    for (int k = 0; k < program_.operand_count; ++k) {
      const Operand& operand = program_.operands[k];
      if (operand.space != Space::partial)
        workers_[0].data[k] = locate(operand, bindings, {}, workers_[0]);
    }
    for (const Slot& slot : slots_) {
      if (slot.code) slot.code->locate(bindings.arena);
    }
    located_arena_ = bindings.arena.address;
  }

  // Points a stage's operands at the first row.
  void aim(const Stage& stage, const Bindings& bindings, Region partial, Worker& worker) const {
    const Instruction& last = program_.instructions[end_of(stage) - 1];
    for (int k = program_.instructions[stage.first_instruction].first_operand;
         k < last.first_operand + last.operand_count; ++k) {
      worker.data[k] = locate(program_.operands[k], bindings, partial, worker);
    }
  }

  // A piece is a leaf or a tile, whichever is longer. Either is a subtree, so pieces form the tree.
  void add_to_total(const Slot& slot, Call& call, const Cursor& at, Index tile,
                    const Worker& worker) const {
    const Index piece_rows = std::max(tile, call.instruction->leaf);
    const int shift = std::countr_zero(static_cast<std::uint64_t>(piece_rows));
    const Index done = at.row - at.begin;
    const Index piece = done >> shift;
    std::byte* const bottom = call.data[0];
    const auto level = [&](int depth) {
      return depth == 0 ? bottom
                        : worker.memory.address + slot.stack + ((depth - 1) * slot.stack_step);
    };
    int depth = tree_slot(piece);
    call.data[0] = level(depth);
    call.resume = done != piece << shift;
    call.suspend = at.row + at.rows < at.end && (done + at.rows) >> shift == piece;
    slot.kernel(call);
    call.data[0] = bottom;
    if (call.suspend) return;
    const Index pieces = ((at.end - at.begin - 1) >> shift) + 1;
    for (int left = tree_merges(piece, pieces); left > 0; --left, --depth) {
      merge_total(slot, level(depth - 1), level(depth));
    }
  }

  void merge_total(const Slot& slot, std::byte* left, const std::byte* right) const {
    const Instruction& instruction = *slot.call.instruction;
    kernels_.of(instruction.dtype).merge(merge_op(instruction.op), left, right, slot.total_count);
  }

  Program program_;
  const KernelSet& kernels_;
  std::optional<x86::Assembler> assembler_;
  std::vector<Slot> slots_;
  std::vector<Stream> streams_;
  std::vector<std::vector<Reference>> references_;  // By stage.
  std::vector<std::vector<Mover>> movers_;          // By stage.
  const std::byte* located_arena_ = nullptr;
  std::byte* lent_ = nullptr;
  Index worker_bytes_ = 0;
  int most_piece_operands_ = 0;
  std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<Executable> make_interpreter(const Program& program, const KernelSet& kernels) {
  return std::make_unique<Interpreter>(program, kernels);
}

}  // namespace samebits::detail
