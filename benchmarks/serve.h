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

template <class Work>
double seconds_of(Work work) {
  const auto before = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count();
}

/// For each line of standard input, which holds some seconds, evaluates for that long and prints
/// the seconds of each evaluation and the figures, as JSON.
template <class Evaluate, class Read>
void serve(Evaluate evaluate, Read read_figures) {
  std::cout << std::setprecision(17);
  for (double left = 0; std::cin >> left;) {
    std::cout << R"({"seconds": [)";
    while (left > 0) {
      const double seconds = seconds_of(evaluate);
      left -= seconds;
      std::cout << seconds << (left > 0 ? ", " : "");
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
