#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

/// What this build can use on this machine.
struct Info {
  std::string version;
  std::vector<std::string> isas;  ///< The widest first. "scalar" is always there.
  std::vector<std::string> devices;
};

Info info();

/// Where work runs. No choice here changes a bit of any result. A field left as it is keeps the
/// enclosing scope's value.
struct ScopeOptions {
  int threads = 0;       ///< By default, the cores that the process may use.
  std::string isa{};     ///< By default, the widest.
  std::string device{};  ///< By default, "cpu".
  /// Receives each warning. By default there is none: the library prints nothing.
  std::function<void(std::string_view)> log{};
  /// A cap in bytes on the rows and the partial sums of `fit`. Past it, rows stream from disk.
  std::int64_t memory = 0;
};

/// Sets the options of the calling thread for as long as it lives.
class Scope {
 public:
  explicit Scope(const ScopeOptions& options);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace samebits
