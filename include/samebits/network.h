#pragma once

#include <cstdint>
#include <vector>

#include "samebits/tensor.h"

namespace samebits {

enum class Activation : std::uint8_t { identity, tanh, relu, sigmoid };

/// x -> activation(Wx + b).
struct Layer {
  std::int64_t outputs = 0;
  Activation activation = Activation::identity;
};

/// A stack of layers. Its parameters are one vector: for each layer and each of its outputs, the
/// weights and then the intercept.
class Network {
 public:
  Network(std::int64_t inputs, std::vector<Layer> layers);

  [[nodiscard]] std::int64_t inputs() const;
  [[nodiscard]] const std::vector<Layer>& layers() const;
  [[nodiscard]] std::int64_t parameter_count() const;

  /// Takes rows by inputs, and gives rows by the last layer's outputs.
  Tensor operator()(const Tensor& parameters, const Tensor& x) const;

  /// Glorot's uniform weights. The first layer is set as if the columns of `x` were standardised,
  /// and the other intercepts are 0.
  [[nodiscard]] std::vector<double> initial_parameters(const Tensor& x,
                                                       std::uint64_t seed = 0) const;

 private:
  std::int64_t inputs_;
  std::vector<Layer> layers_;
};

}  // namespace samebits
