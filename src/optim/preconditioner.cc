#include "optim/preconditioner.h"

#include "ops/ops.h"

namespace samebits::detail {

CachedFunction compile_product(VectorSpace space,
                               const std::function<Tensor(const Tensor&)>& product) {
  const Tensor vector = placeholder(space.dtype, {space.size});
  return {{vector}, {product(vector)}};
}

DiagonalPreconditioner::DiagonalPreconditioner(const Tensor& stored_diagonal)
    : product_(compile_product({stored_diagonal.dtype(), stored_diagonal.size()},
                               [&](const Tensor& vector) { return vector * stored_diagonal; })) {}

}  // namespace samebits::detail
