#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace samebits {

/// Training and most operations take the first two.
enum class DType : std::uint8_t {
  f64,
  f32,
  i64,
  i32,
  complex128,
  complex64,
  i16,
  i8,
  u64,
  u32,
  u16,
  u8,
  boolean,
};

/// How an optimisation ended. A numerical outcome is a status, never an exception.
enum class Status : std::uint8_t {
  converged,
  max_iterations,
  max_evaluations,
  stalled,     ///< No further step was found, at a point that is not known to be a solution.
  not_finite,  ///< The loss or its gradient is not finite at the starting point.
  stopped,     ///< The caller asked to stop.
};

/// How an optimiser learns the curvature. The self-scaled updates keep a dense matrix, with as many
/// rows as there are variables, and take far fewer iterations on small networks.
enum class Update : std::uint8_t { lbfgs, ssbfgs, ssbroyden };

/// Where a run stands, at its start or after an iteration.
struct Progress {
  std::int64_t iteration = 0;
  std::int64_t evaluations = 0;
  double value = 0;             ///< The best so far.
  std::span<const double> x{};  ///< Its point, during the call. `fit` leaves it empty.
};

/// How a file of delimited text is written. What is left empty or 0 is detected.
struct TextFormat {
  std::string delimiter{};       ///< "comma", "semicolon", "tab", "bar", "space" or the mark.
  std::string decimal{};         ///< "point" or "comma".
  std::string encoding{};        ///< A name that iconv knows.
  std::int64_t header_line = 0;  ///< From 1, or -1 if there is no header.
};

/// The enumerator's own name.
std::string_view to_string(DType dtype);
std::string_view to_string(Status status);
std::string_view to_string(Update update);

/// Misuse or bad input. The message names the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace samebits
