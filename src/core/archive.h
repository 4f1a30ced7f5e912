#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/shape.h"

namespace samebits::detail {

/// Named texts and arrays in host memory: what a model file or a checkpoint holds.
struct Archive {
  struct Array {
    DType dtype;
    Shape shape;
    std::vector<double> values;
  };

  std::map<std::string, std::string> metadata;
  std::map<std::string, Array> arrays;
};

}  // namespace samebits::detail
