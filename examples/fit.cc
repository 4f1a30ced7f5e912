// Fits a logistic regression to a few rows, on two threads, predicts a new one, and saves the
// model.
#include <samebits/samebits.h>

#include <iostream>
#include <vector>

int main() {
  const std::vector<double> hours_and_sleep = {1, 5, 2, 8, 3, 6, 4, 4, 5, 7, 6, 8};
  const std::vector<double> passed = {0, 0, 1, 0, 1, 1};
  try {
    const samebits::Scope scope({.threads = 2});
    const samebits::Model model = samebits::fit(hours_and_sleep, passed, {.l2 = 0.5});
    std::cout << samebits::to_string(model.summary().status) << '\n'
              << model.predict(std::vector<double>{4, 7})[0] << '\n'
              << model.fingerprint() << '\n';
    model.save("passed.safetensors");
  } catch (const samebits::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
