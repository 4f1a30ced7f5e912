#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/compile.h"
#include "samebits/preconditioner.h"
#include "samebits/types.h"

namespace samebits {

/// Returns the function's value at `x`, and writes every element of its gradient. Where the
/// function is not defined, the value may be NaN or infinite.
template <class T>
using Callback = std::function<double(std::span<const T> x, std::span<T> gradient)>;

struct MinimizeOptions {
  int history = 20;                               ///< The steps that are remembered.
  std::optional<std::int64_t> max_iterations{};   ///< By default, 100,000.
  std::optional<std::int64_t> max_evaluations{};  ///< By default, no limit.
  /// The step to stop at, relative to the point. By default 1e-9, or 1e-5 for floats.
  std::optional<double> tolerance{};
  bool maximize = false;

  // The first step has this length, or else its slope promises this improvement. By default it is
  // the shorter of a length of 1 and an improvement as large as the value.
  std::optional<double> first_length{};
  std::optional<double> first_improvement{};
  /// Each step is this multiple of its direction, with no line search.
  std::optional<double> fixed_step{};

  // Each of these three is empty, one number for all the variables, or one for each.
  std::vector<double> lower{};  ///< The function is never evaluated outside the bounds.
  std::vector<double> upper{};
  std::vector<double> l1{};  ///< Adds the sum of l1 |x| to the value, or takes it from a maximum.

  Preconditioner preconditioner{};
  /// Hears of the start and of each iteration. It returns false to stop the run.
  std::function<bool(const Progress&)> progress{};

  Update update = Update::lbfgs;  ///< The others take at most 20,000 variables.
};

template <class T>
struct MinimizeResult {
  std::vector<T> x{};  ///< The best point seen.
  double value = 0;    ///< That point's own, with the L1 term.
  Status status = Status::stopped;
  std::string message{};  ///< Why the run ended, in words.
  std::int64_t iterations = 0;
  std::int64_t evaluations = 0;
  std::vector<T> gradient{};  ///< At `x`, without the L1 term.
};

namespace detail {
struct WithArguments;
}

/// L-BFGS by ask and tell, for double or float: until it is `done`, evaluate the function where it
/// asks, and tell it the result. Nothing is lost if an evaluation throws.
template <class T>
class Lbfgs {
 public:
  explicit Lbfgs(std::span<const T> start, const MinimizeOptions& options = {});
  ~Lbfgs();
  Lbfgs(Lbfgs&&) noexcept;
  Lbfgs& operator=(Lbfgs&&) noexcept;

  /// The point to evaluate. It is valid until the next `tell`.
  std::span<const T> ask();
  void tell(double value, std::span<const T> gradient);

  /// That loop, until it is done or `progress` stops it. It may be called again to go on.
  MinimizeResult<T> run(const Callback<T>& function);
  MinimizeResult<T> run(const Compiled& function);

  [[nodiscard]] bool done() const;
  [[nodiscard]] std::int64_t iterations() const;
  [[nodiscard]] MinimizeResult<T> result() const;

  /// The whole state, as the bytes of a safetensors file.
  [[nodiscard]] std::string save() const;

  /// Goes on from a saved state, with the bits of an unbroken run. Throws, and changes nothing, if
  /// the state is damaged or was made with other options. The limits may differ.
  void restore(std::string_view saved);

 private:
  friend struct detail::WithArguments;
  MinimizeResult<T> run(const Compiled& function, const Tensors& arguments);

  class State;
  std::unique_ptr<State> state_;
};

MinimizeResult<double> minimize(const Callback<double>& function, std::span<const double> start,
                                const MinimizeOptions& options = {});
MinimizeResult<float> minimize(const Callback<float>& function, std::span<const float> start,
                               const MinimizeOptions& options = {});

/// The function takes a vector and gives one number. Its gradient comes from autodiff.
MinimizeResult<double> minimize(const Compiled& function, std::span<const double> start,
                                const MinimizeOptions& options = {});
MinimizeResult<float> minimize(const Compiled& function, std::span<const float> start,
                               const MinimizeOptions& options = {});

/// The element of a gradient that agrees least with central differences.
struct GradientCheck {
  bool agrees = true;  ///< Whether even that one is within the differences' own error.
  std::int64_t index = 0;
  double given = 0;
  double estimate = 0;
  std::string message{};
};

/// It takes up to 20 evaluations for each variable, all near `x`.
GradientCheck check_gradient(const Callback<double>& function, std::span<const double> x);
GradientCheck check_gradient(const Callback<float>& function, std::span<const float> x);

}  // namespace samebits
