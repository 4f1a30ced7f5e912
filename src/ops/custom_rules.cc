#include "ops/custom_rules.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "graph/primitives.h"
#include "ops/batching.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// A node keeps it in the place of a function to call. The body takes the node's operands after the
// first, and then its cotangent.
struct CustomRule : HostFunction {
  std::function<Body()> body;
};

Tensor node_with_rule(Tensors operands, std::function<Body()> body) {
  auto rule = std::make_shared<CustomRule>();
  rule->body = std::move(body);
  return {Op::custom, std::move(operands), {.host = std::move(rule)}};
}

const CustomRule& rule_of(const Tensor& node) {
  return static_cast<const CustomRule&>(*node->attributes.host);
}

Tensors stand_ins_for(Tensors tensors) {
  for (Tensor& each : tensors) each = placeholder(each.dtype(), each.shape());
  return tensors;
}

// The tensors that a function has read from around it. Its arguments are the first that it made.
Tensors captured_by(const Tensors& results, const Tensors& arguments) {
  const NodeTest precedes = older_than(arguments);
  const auto is_argument = [&](const Tensor& tensor) {
    return std::ranges::count(arguments, tensor.node(), &Tensor::node) > 0;
  };
  Tensors all = post_order(results, [&](const Tensor& t) { return precedes(t) || is_argument(t); });
  std::erase_if(all, [&](const Tensor& t) { return !precedes(t) || t->op == Op::constant; });
  return all;
}

// A node has one cotangent, and the rule wants those of all the results together. So it belongs to
// their concatenation, which only derivatives read.
class Packing {
 public:
  explicit Packing(const Tensors& results) : likes_(stand_ins_for(results)) {
    for (const Tensor& result : results) {
      if (result.dtype() == DType::f64) dtype_ = DType::f64;
    }
  }

  [[nodiscard]] Tensor pack(Tensors results) const {
    if (likes_.size() == 1) return results[0];
    std::erase_if(results, [](const Tensor& result) { return !is_float(result.dtype()); });
    for (Tensor& each : results) each = astype(reshape(each, {each.size()}), dtype_);
    return concatenate(results, 0);
  }

  // With zeros for integers.
  [[nodiscard]] Tensors unpack(const Tensor& packed) const {
    if (likes_.size() == 1) return {packed};
    Tensors parts = likes_;
    for (Index start = 0; Tensor & part : parts) {
      if (!is_float(part.dtype())) {
        part = zeros_like(part);
        continue;
      }
      const Tensor own = slice(packed, 0, start, start + part.size());
      start += part.size();
      part = reshape(astype(own, part.dtype()), part.shape());
    }
    return parts;
  }

 private:
  Tensors likes_;
  DType dtype_ = DType::f32;
};

thread_local int rules_being_traced = 0;

class TracingRule {
 public:
  TracingRule() { ++rules_being_traced; }
  ~TracingRule() { --rules_being_traced; }
  TracingRule(const TracingRule&) = delete;
  TracingRule& operator=(const TracingRule&) = delete;

 private:
  Tracing tracing_;
};

// `likes` have the types of the arguments and then of the packed results.
Body traced_rule(const PullBack& pull_back, const Packing& packing, const Tensors& likes) {
  const TracingRule tracing;
  const Tensors parameters = stand_ins_for(likes);
  const Tensors arguments(parameters.begin(), parameters.end() - 1);
  const Tensors terms = pull_back(arguments, packing.unpack(parameters.back()));
  if (terms.size() != arguments.size()) {
    fail("custom_vjp: the backward function gives {} for {}",
         counted(std::ssize(terms), "cotangent"), counted(std::ssize(arguments), "argument"));
  }
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Tensor& own = arguments[i];
    if (is_float(own.dtype()) &&
        (terms[i].shape() != own.shape() || terms[i].dtype() != own.dtype())) {
      fail("custom_vjp: the backward function gives a cotangent of {} for an argument of {}",
           type_text(terms[i]), type_text(own));
    }
  }
  return {parameters, terms};
}

Body with_parameters_for(const Tensors& captured, Body body) {
  const Tensors stand_ins = stand_ins_for(captured);
  body.parameters.insert(body.parameters.end() - 1, stand_ins.begin(), stand_ins.end());
  body.results = replace_nodes(body.results, captured, stand_ins);
  return body;
}

}  // namespace

Tensors with_custom_rule(const ListFunction& function, PullBack pull_back,
                         const Tensors& arguments) {
  Tensors stopped = arguments;
  for (Tensor& each : stopped)
    each = operation("custom_vjp", {each}, [&] { return stop_gradient(each); });
  Tensors results = function(stopped);
  for (const Tensor& result : results) {
    if (is_complex(result.dtype())) reject("custom_vjp", {result}, kNotComplex);
  }
  const auto has_floats = [](const Tensors& all) {
    return std::ranges::any_of(all, [](const Tensor& x) { return is_float(x.dtype()); });
  };
  if (!has_floats(arguments) || !has_floats(results)) return results;

  const Packing packing(results);
  const Tensor value = packing.pack(results);
  const auto trace = [pull_back = std::move(pull_back), packing,
                      likes = stand_ins_for(joined(arguments, {value}))] {
    return traced_rule(pull_back, packing, likes);
  };
  // A rule is traced now, while all that it captures is at hand. But most call their own function,
  // so a rule within a rule waits until a higher derivative needs it.
  Tensors captured;
  std::function<Body()> body;
  if (rules_being_traced == 0) {
    const Body traced = trace();
    captured = captured_by(traced.results, traced.parameters);
    body = [closed = with_parameters_for(captured, traced)] { return closed; };
  } else {
    captured = captured_by(results, stopped);
    body = [=] { return with_parameters_for(captured, trace()); };
  }
  Tensors parts =
      packing.unpack(node_with_rule(joined(joined({value}, arguments), captured), body));
  if (results.size() == 1) return parts;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (is_float(results[i].dtype())) results[i] = varying_as(results[i], parts[i]);
  }
  return results;
}

bool has_custom_rule(const Tensor& tensor) {
  return tensor->op == Op::custom && tensor->attributes.host != nullptr;
}

Tensors pull_back_by_custom_rule(const Tensor& node, const Tensor& cotangent) {
  return rule_of(node).body()(
      joined({node->operands.begin() + 1, node->operands.end()}, {cotangent}));
}

// NOLINTBEGIN(misc-no-recursion): a rule may hold loops, and other rules.
Tensor batched_custom_rule(const Tensor& node, Tensors operands, Index count) {
  operands[0] = with_rows(operands[0], node->operands[0], count);
  std::vector<bool> varies = which_have_rows(operands, node->operands);
  varies.erase(varies.begin());
  varies.push_back(true);  // The cotangent is as the value.
  return node_with_rule(std::move(operands), [of_row = rule_of(node).body, varies, count] {
    const Body own = of_row();
    Body batched = for_all_rows(own, varies, count);
    for (std::size_t i = 0; i < own.results.size(); ++i) {
      Tensor& term = batched.results[i];
      if (!is_float(own.parameters[i].dtype())) continue;
      term = with_rows(term, own.results[i], count);
      if (!varies[i]) term = sum(term, 0);
    }
    return batched;
  });
}
// NOLINTEND(misc-no-recursion)

}  // namespace samebits::detail
