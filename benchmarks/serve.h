#pragma once

#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

namespace samebits::benchmarks {

struct Figures {
  double loss;
  double gradient;  ///< Its squared length.
};

/// For each line of standard input, which holds a count, evaluates that many times and prints the
/// seconds of each and the figures, as JSON.
template <class Evaluate, class Read>
void serve(Evaluate evaluate, Read read_figures) {
  std::cout << std::setprecision(17);
  for (int count = 0; std::cin >> count;) {
    std::cout << R"({"seconds": [)";
    for (int i = 0; i < count; ++i) {
      const auto before = std::chrono::steady_clock::now();
      evaluate();
      const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - before;
      std::cout << (i == 0 ? "" : ", ") << seconds.count();
    }
    const Figures figures = read_figures();
    std::cout << R"(], "loss": )" << figures.loss << R"(, "gradient": )" << figures.gradient
              << "}\n"
              << std::flush;
  }
}

/// The body of `main`.
inline int run(void (*body)(const std::vector<std::string>&), int argc, char** argv) {
  try {
    body({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}

}  // namespace samebits::benchmarks
