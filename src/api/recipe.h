#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "optim/preconditioner.h"
#include "samebits/preconditioner.h"

namespace samebits::detail {

/// What a public `Preconditioner` holds: the way to make one for each run.
struct PreconditionerRecipe {
  std::string name;
  std::optional<DType> dtype;  ///< If it has data of its own.
  std::function<std::unique_ptr<Preconditioner>(VectorSpace space)> make;
};

}  // namespace samebits::detail

inline auto samebits::Preconditioner::recipe() const { return recipe_.get(); }
