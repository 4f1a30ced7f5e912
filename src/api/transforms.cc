// Complex tensors are differentiated as pairs of real numbers. So a cotangent meets the conjugate.
#include "samebits/transforms.h"

#include <algorithm>
#include <numeric>

#include "autodiff/derivatives.h"
#include "core/error.h"
#include "graph/equal_nodes.h"
#include "ops/ops.h"

namespace samebits {

using namespace detail;

auto Argnums::among(int count) const {
  std::vector<int> positions = positions_;
  if (all_) {
    positions.resize(count);
    std::iota(positions.begin(), positions.end(), 0);
  }
  for (const int position : positions) {
    if (position < 0 || position >= count)
      fail("argnums names argument {}, but the call has {}", position, count);
    if (std::ranges::count(positions, position) > 1)
      fail("argnums names argument {} twice", position);
  }
  return positions;
}

namespace {

Tensors all_parts(Tensors tensors) {
  for (Tensor& tensor : tensors) {
    if (tensor) tensor = parts_of(tensor);
  }
  return tensors;
}

Tensors with_dtypes_of(const Tensors& originals, Tensors parts) {
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i] = from_parts(parts[i], originals[i].dtype());
  return parts;
}

void check_partners(std::string_view name, std::string_view what, const Tensors& tensors,
                    const Tensors& partners) {
  if (tensors.size() != partners.size())
    fail("{}: there are {} {}s for {} tensors", name, partners.size(), what, tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& partner = partners[i];
    if (!partner ||
        (partner.shape() == tensors[i].shape() && partner.dtype() == tensors[i].dtype()))
      continue;
    reject(name, {tensors[i], partner},
           fmt::format("a {} has the shape and dtype of its tensor", what));
  }
}

// A call in which some arguments are marked by nodes of their own. So they differ from the same
// tensors where the function captures them, or where an outer transform has marked them.
class MarkedCall {
 public:
  MarkedCall(std::string_view name, const TensorFunction& function, Tensors arguments,
             const std::vector<int>& positions) {
    for (const int position : positions) {
      const Tensor given = inputs_.emplace_back(arguments[position]);
      operation(name, {given},
                [&] { demand(!is_integer(given.dtype()), "an integer has no derivative"); });
      const Tensor& mark = marks_.emplace_back(varying_as(parts_of(given), parts_of(given)));
      arguments[position] = from_parts(mark, given.dtype());
    }
    const Tracing tracing;
    // Nested transforms trace the same network several times. As one graph, it is walked back once.
    const NodeTest precedes_call = older_than({zeros({})});  // Any new node will do.
    outputs_ = share_equal_nodes(function(arguments), precedes_call);
  }

  [[nodiscard]] const Tensors& outputs() const { return outputs_; }

  [[nodiscard]] Tensors pull(const Tensors& cotangents) const {
    const DefaultFloatMode mode;
    return with_dtypes_of(inputs_, pull_back(all_parts(outputs_), all_parts(cotangents), marks_));
  }

  [[nodiscard]] Tensors push(const Tensors& tangents) const {
    const DefaultFloatMode mode;
    return with_dtypes_of(outputs_, push_forward(all_parts(outputs_), marks_, all_parts(tangents)));
  }

  [[nodiscard]] Tensors unmarked(const Tensors& tensors) const {
    return replace_nodes(tensors, marks_, all_parts(inputs_));
  }

  // The outputs and then `derivatives`, unmarked together so that they still share their nodes.
  [[nodiscard]] Tensors outputs_and(const Tensors& derivatives) const {
    Tensors all = outputs_;
    all.insert(all.end(), derivatives.begin(), derivatives.end());
    return unmarked(all);
  }

 private:
  Tensors inputs_, marks_, outputs_;
};

Tensors value_and_gradients(std::string_view name, const TensorFunction& function,
                            const Argnums& argnums, const Tensors& arguments) {
  const MarkedCall call(name, function, arguments,
                        argnums.among(static_cast<int>(arguments.size())));
  const Tensors& outputs = call.outputs();
  if (outputs.size() != 1 || outputs[0].size() != 1 || is_integer(outputs[0].dtype())) {
    reject(name, outputs,
           "the function must give one number that is not an integer. Sum its result, or use vjp");
  }
  return call.outputs_and(call.pull({ones_like(outputs[0])}));
}

}  // namespace

TensorFunction grad(TensorFunction function, Argnums argnums) {
  return [function = std::move(function), argnums = std::move(argnums)](const Tensors& arguments) {
    const Tensors all = value_and_gradients("grad", function, argnums, arguments);
    return Tensors(all.begin() + 1, all.end());
  };
}

ValueAndGrad value_and_grad(TensorFunction function, Argnums argnums) {
  return ValueAndGrad(
      [function = std::move(function), argnums = std::move(argnums)](const Tensors& arguments) {
        return value_and_gradients("value_and_grad", function, argnums, arguments);
      });
}

std::pair<Tensors, Tensors> jvp(const TensorFunction& function, const Tensors& primals,
                                const Tensors& tangents) {
  check_partners("jvp", "tangent", primals, tangents);
  std::vector<int> moving;
  Tensors directions;
  for (int i = 0; i < std::ssize(tangents); ++i) {
    if (!tangents[i]) continue;
    moving.push_back(i);
    directions.push_back(tangents[i]);
  }
  const MarkedCall call("jvp", function, primals, moving);
  const Tensors all = call.outputs_and(call.push(directions));
  const auto middle = all.begin() + std::ssize(call.outputs());
  return {{all.begin(), middle}, {middle, all.end()}};
}

std::pair<Tensors, TensorFunction> vjp(const TensorFunction& function, const Tensors& primals) {
  const MarkedCall call("vjp", function, primals,
                        Argnums::all().among(static_cast<int>(primals.size())));
  return {call.outputs_and({}), [call](const Tensors& cotangents) {
            check_partners("vjp", "cotangent", call.outputs(), cotangents);
            return call.unmarked(call.pull(cotangents));
          }};
}

}  // namespace samebits
