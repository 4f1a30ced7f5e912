#include "graph/same_bodies.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "graph/primitives.h"

namespace samebits::detail {
namespace {

// NOLINTBEGIN(misc-no-recursion): it goes as deep as bodies are nested.

bool same_elements(const Attributes& a, const Attributes& b) {
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  if (!std::ranges::equal(a.values, b.values, {}, bits, bits)) return false;
  if (a.buffer.bytes != b.buffer.bytes) return false;
  return a.buffer.bytes == 0 || a.buffer.address == b.buffer.address ||
         std::memcmp(moved_to(nullptr, a.buffer).address, moved_to(nullptr, b.buffer).address,
                     a.buffer.bytes) == 0;
}

bool same_controls(const Control& a, const Control& b) {
  const auto fields = [](const Control& c) {
    return std::tie(c.states, c.rows, c.length, c.reverse);
  };
  return fields(a) == fields(b) && std::ranges::equal(a.bodies, b.bodies, same_bodies);
}

// But for their operands.
bool same_operations(const Tensor& a, const Tensor& b) {
  const auto fields = [](const Tensor& t) {
    const Attributes& own = t->attributes;
    return std::tie(t->op, t->dtype, t->shape, own.axis, own.start, own.strides, own.order,
                    own.leaf, own.upper, own.rule);
  };
  return a->op != Op::input && fields(a) == fields(b) &&
         same_elements(a->attributes, b->attributes) &&
         (a->kind() != Kind::control || same_controls(control_of(a), control_of(b)));
}

}  // namespace

bool same_bodies(const Body& a, const Body& b) {
  if (a.parameters.size() != b.parameters.size()) return false;
  std::unordered_map<const Node*, const Node*> partners;
  for (std::size_t i = 0; i < a.parameters.size(); ++i)
    partners[a.parameters[i].node()] = b.parameters[i].node();
  std::vector<std::pair<const Tensors*, const Tensors*>> pending = {{&a.results, &b.results}};
  while (!pending.empty()) {
    const auto [first, second] = pending.back();
    pending.pop_back();
    if (first->size() != second->size()) return false;
    for (std::size_t i = 0; i < first->size(); ++i) {
      const Tensor& x = (*first)[i];
      const Tensor& y = (*second)[i];
      const Node*& partner = partners[x.node()];
      if (partner == y.node() || x.node() == y.node()) continue;
      if (!same_operations(x, y)) return false;
      partner = y.node();
      pending.emplace_back(&x->operands, &y->operands);
    }
  }
  return true;
}

// NOLINTEND(misc-no-recursion)

}  // namespace samebits::detail
