#include "runtime/program_cache.h"

#include <unordered_map>

#include "graph/equal_nodes.h"
#include "graph/primitives.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/function.h"

namespace samebits::detail {
namespace {

constexpr Index kBytesPerNode = 1024;  // About what a program keeps for each.
constexpr Index kLargestGraph = Index{4} << 20;
constexpr Index kMostBytes = Index{32} << 20;
constexpr PassOptions kPasses = {.find_rows = true};

// A graph, apart from the numbers that it has in memory.
struct Form {
  std::string key;
  Tensors sources;
  Index bytes = 0;  // An estimate of its program's.
};

std::optional<Form> form_of(const Tensors& outputs) {
  Form form;
  append_bytes(form.key, std::bit_cast<std::uintptr_t>(context().backend));
  std::unordered_map<const Node*, Index> numbers;
  const auto append_numbers = [&](const Tensors& tensors) {
    append_bytes(form.key, tensors.size());
    for (const Tensor& tensor : tensors) append_bytes(form.key, numbers[tensor.node()]);
  };
  for (const Tensor& tensor : post_order(outputs)) {
    form.bytes += kBytesPerNode + (tensor->kind() == Kind::view ? 0 : tensor.bytes());
    const bool has_code = tensor->op == Op::host || tensor->kind() == Kind::control;
    if (has_code || form.bytes > kLargestGraph) return std::nullopt;
    numbers.emplace(tensor.node(), std::ssize(numbers));
    append_operation(form.key, tensor);
    append_numbers(tensor->operands);
    if (tensor->in_memory()) form.sources.push_back(tensor);
  }
  append_numbers(outputs);
  return form;
}

Function compile_form(const Form& form, const Tensors& outputs) {
  Tensors parameters;
  for (const Tensor& source : form.sources)
    parameters.push_back(placeholder(source.dtype(), source.shape(), source->attributes.axis));
  return {parameters, replace_nodes(outputs, form.sources, parameters), kPasses};
}

}  // namespace

void run_graph(const Tensors& outputs, std::span<const Region> memory) {
  static thread_local std::unordered_map<std::string, Function> programs;
  static thread_local Index kept_bytes = 0;
  const std::optional<Form> form = form_of(outputs);
  if (!form) return Function({}, outputs, kPasses)(memory);

  std::vector<Region> all;
  all.reserve(form->sources.size() + memory.size());
  for (const Tensor& source : form->sources)
    all.push_back(source->attributes.buffer.part(0, source.bytes()));
  all.insert(all.end(), memory.begin(), memory.end());
  if (!programs.contains(form->key)) {
    kept_bytes += form->bytes;
    if (kept_bytes > kMostBytes) {
      programs.clear();
      kept_bytes = form->bytes;
    }
    programs.emplace(form->key, compile_form(*form, outputs));
  }
  // It is out of the cache while it runs, since the check for an interruption may come back here.
  auto entry = programs.extract(form->key);
  entry.mapped()(all);
  programs.insert(std::move(entry));
}

}  // namespace samebits::detail
