// Times an elementary function on an array that stays in cache, in samebits or in SLEEF.
//
// Usage: functions_benchmark samebits|SLEEF FUNCTION DTYPE THREADS DEVICE
#include <samebits/compile.h>
#include <samebits/ops.h>
#include <samebits/scope.h>
#include <sleef.h>

#include <cstring>

#include "benchmarks/native.h"
#include "benchmarks/serve.h"

// SLEEF's functions on Doubles and on Floats. `ulp` is u10 for an error of 1 ulp.
#if defined(__AVX512F__)
#define SLEEF_F64(name, ulp) Sleef_##name##d8_##ulp##avx512f
#define SLEEF_F32(name, ulp) Sleef_##name##f16_##ulp##avx512f
#elif defined(__AVX2__)
#define SLEEF_F64(name, ulp) Sleef_##name##d4_##ulp##avx2
#define SLEEF_F32(name, ulp) Sleef_##name##f8_##ulp##avx2
#else
#define SLEEF_F64(name, ulp) Sleef_##name##d2_##ulp
#define SLEEF_F32(name, ulp) Sleef_##name##f4_##ulp
#endif
#define BOTH(name, ulp) name, SLEEF_F64(name, ulp), SLEEF_F32(name, ulp)

namespace {

using namespace samebits;
using namespace samebits::benchmarks;

// Long enough to amortise a call. The input and the output together take 512 KB in f64.
constexpr std::int64_t kCount = 32'768;

struct Function {
  double low, high;
  Tensor (*ours)(const Tensor&);
  decltype(&SLEEF_F64(exp, u10)) sleef_f64;
  decltype(&SLEEF_F32(exp, u10)) sleef_f32;
};

template <class T>
Figures figures_of(const std::vector<T>& values) {
  Figures figures{};
  for (const double value : values) {
    figures.loss += value;
    figures.gradient += value * value;
  }
  return figures;
}

template <class Vector, class T>
void serve_sleef(auto function, std::vector<T> values) {
  const std::size_t bytes = values.size() * sizeof(T);
  std::vector<Vector> x(bytes / sizeof(Vector));
  std::vector<Vector> y(x.size());
  std::memcpy(x.data(), values.data(), bytes);
  serve(
      [&] {
        for (std::size_t i = 0; i < x.size(); ++i) y[i] = function(x[i]);
      },
      [&] {
        std::memcpy(values.data(), y.data(), bytes);
        return figures_of(values);
      });
}

void time_function(const std::vector<std::string>& arguments) {
  const std::map<std::string, Function> functions = {
      {"exp", {-20, 20, BOTH(exp, u10)}},       {"log", {0.001, 1000, BOTH(log, u10)}},
      {"tanh", {-4, 5, BOTH(tanh, u10)}},       {"sin", {-9, 10, BOTH(sin, u10)}},
      {"erf", {-3, 4, BOTH(erf, u10)}},         {"erfc", {-3, 6, BOTH(erfc, u15)}},
      {"lgamma", {0.1, 30, BOTH(lgamma, u10)}}, {"cbrt", {-100, 1000, BOTH(cbrt, u10)}},
  };
  const Function& function = functions.at(arguments.at(2));
  const DType dtype = arguments.at(3) == "f32" ? DType::f32 : DType::f64;
  const Scope scope({.threads = std::stoi(arguments.at(4))});
  const Tensor x =
      eval(function.low + ((function.high - function.low) * uniform({}, {kCount}, dtype)));
  if (arguments[1] == "SLEEF") {
    return dtype == DType::f32 ? serve_sleef<Floats>(function.sleef_f32, x.values<float>())
                               : serve_sleef<Doubles>(function.sleef_f64, x.values<double>());
  }
  const Compiled compiled = compile([&](const Tensor& at) { return function.ours(at); });
  Tensors y;
  serve(
      [&] {
        y.clear();  // Its memory can then be used again, as SLEEF's is.
        y = compiled(Tensors{x});
      },
      [&] { return figures_of(y[0].values()); });
}

}  // namespace

int main(int argc, char** argv) { return run(time_function, argc, argv); }
