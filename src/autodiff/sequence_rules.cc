#include "autodiff/rules.h"
#include "graph/mistakes.h"
#include "graph/primitives.h"

namespace samebits::detail {

Tensor sequence_rule(const Tensor& result, const Tensor& /*cotangent*/, int /*operand*/) {
  reject(primitive(result->op).name, result->operands, "it has no derivative rule");
}

}  // namespace samebits::detail
