#include "runtime/for_device.h"

#include <algorithm>
#include <unordered_map>

#include "graph/body.h"
#include "graph/equal_nodes.h"
#include "ops/integers.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// One of a GPU's threads has each matrix, and a CPU's core is as quick as some tens of those.
bool is_for_the_cpu(const Tensor& tensor) {
  constexpr Index kQuickWork = Index{1} << 18, kManyMatrices = 256;
  if (tensor->op != Op::qr && tensor->op != Op::eigh && tensor->op != Op::svd) return false;
  const Shape& shape = tensor->operands[0].shape();
  const Index rows = shape.end()[-2], columns = shape.back();
  return rows * columns * std::min(rows, columns) > kQuickWork &&
         element_count(shape) < kManyMatrices * rows * columns;
}

Tensor on_the_cpu(const Tensor& tensor) {
  host_context(std::string(primitive(tensor->op).name) + " of a large matrix");
  const auto compute = [op = tensor->op, attributes = tensor->attributes](const Tensors& given) {
    return evaluate({Tensor(op, given, attributes)})[0];
  };
  return {Op::host,
          {Tensor(Op::canonical, tensor->operands)},
          {.dtype = tensor.dtype(),
           .shape = tensor.shape(),
           .host = std::make_shared<HostFunction>(compute)}};
}

// Whether all its bodies together take less time than a wait for its index would.
bool is_short_branch(const Tensor& node) {
  constexpr Index kMostBytes = Index{8} << 20;
  if (node->op != Op::cond) return false;
  Index bytes = 0;
  for (std::vector<Tensor> pending = {node}; !pending.empty();) {
    const Tensor branch = pending.back();
    pending.pop_back();
    for (const Body& body : control_of(branch).bodies) {
      for (const Tensor& each : post_order(body.results)) {
        if (each->op == Op::cond) pending.push_back(each);
        if (each->op == Op::host || each->op == Op::scan || each->op == Op::while_loop)
          return false;
        if (each->kind() >= Kind::map) bytes += each.bytes();
      }
    }
  }
  return bytes <= kMostBytes;
}

// Computes every body, and then chooses.
Tensors selected_results(const Tensor& node) {
  Tensors chosen;
  for (double number = 0; const Body& body : control_of(node).bodies) {
    Tensors own = body(node->operands);
    const Tensor is_earlier = broadcast_apply(Op::less, {node->operands[0], number++});
    for (std::size_t k = 0; k < chosen.size(); ++k)
      own[k] =
          broadcast_apply(Op::where, {converted(is_earlier, own[k].dtype()), chosen[k], own[k]});
    chosen = own;
  }
  return chosen;
}

// Bodies bring nodes of their own, so it goes on until nothing changes.
Tensors fitted_to_device(Tensors outputs, bool selects) {
  for (bool changed = true; std::exchange(changed, false);) {
    std::unordered_map<const Node*, Tensor> replaced;
    std::unordered_map<const Node*, Tensors> selected;  // The results of each branch that is gone.
    const auto current = [&](Tensors tensors) {
      for (Tensor& each : tensors) {
        if (replaced.contains(each.node())) each = replaced[each.node()];
      }
      return tensors;
    };
    for (const Tensor& old : post_order(outputs)) {
      if (old->op == Op::result && selected.contains(old->operands[0].node())) {
        replaced[old.node()] = selected[old->operands[0].node()][old->attributes.start];
        continue;
      }
      const Tensors operands = current(old->operands);
      const Tensor own =
          same_nodes(operands, old->operands) ? old : Tensor(old->op, operands, old->attributes);
      if (selects && is_short_branch(own)) {
        selected[old.node()] = selected_results(own);
        changed = true;
      } else {
        replaced[old.node()] = is_for_the_cpu(own) ? on_the_cpu(own) : own;
      }
    }
    outputs = current(outputs);
  }
  return outputs;
}

}  // namespace

Plan plan_for_backend(const Tensors& parameters, const Tensors& outputs,
                      const PassOptions& options) {
  const Backend& backend = *context().backend;
  if (backend.memory() == nullptr)
    return plan_program(parameters, outputs, backend.tile_policy(), options);
  const auto is_callback = [](const Tensor& tensor) { return tensor->op == Op::host; };
  if (std::ranges::any_of(post_order(outputs), is_callback)) tell_of_callback();
  // Algebraic rules would reach across the edges of a branch that is gone.
  const bool selects = options.is_body && options.rewrites != Rewrites::algebraic;
  return plan_program(parameters, fitted_to_device(outputs, selects), backend.tile_policy(),
                      options);
}

}  // namespace samebits::detail
