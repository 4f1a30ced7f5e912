// The peers, each with its default line search and with every tolerance at zero.
#include <LBFGS.h>
#include <ceres/gradient_problem.h>
#include <ceres/gradient_problem_solver.h>
#include <lbfgs.h>

#include "benchmarks/optimiser.h"

long run_lbfgspp(TimedQuadratic& function, int iterations) {
  LBFGSpp::LBFGSParam<double> options;
  options.m = kHistory;
  options.epsilon = options.epsilon_rel = 0;
  options.max_iterations = iterations;
  options.max_linesearch = 60;
  std::vector<double> start = function.start();
  Eigen::VectorXd x = Eigen::Map<Eigen::VectorXd>(start.data(), std::ssize(start));
  auto callback = [&](const Eigen::VectorXd& at, Eigen::VectorXd& gradient) {
    return function(at.data(), gradient.data());
  };
  double value = 0;
  return LBFGSpp::LBFGSSolver<double>(options).minimize(callback, x, value);
}

long run_liblbfgs(TimedQuadratic& function, int iterations) {
  struct Run {
    TimedQuadratic& function;
    long iterations;
  } run{function, 0};
  lbfgs_parameter_t options;
  lbfgs_parameter_init(&options);
  options.m = kHistory;
  options.epsilon = 0;
  options.max_iterations = iterations;
  const auto evaluate = [](void* own, const double* x, double* gradient, int, double) {
    return static_cast<Run*>(own)->function(x, gradient);
  };
  const auto count = [](void* own, const double*, const double*, double, double, double, double,
                        int, int iteration, int) {
    static_cast<Run*>(own)->iterations = iteration;
    return 0;
  };
  std::vector<double> x = function.start();
  lbfgs(static_cast<int>(x.size()), x.data(), nullptr, evaluate, count, &run, &options);
  return run.iterations;
}

long run_ceres(TimedQuadratic& function, int iterations) {
  struct Adapter final : ceres::FirstOrderFunction {
    explicit Adapter(TimedQuadratic& function) : function(function), spare(function.start()) {}
    bool Evaluate(const double* x, double* value, double* gradient) const override {
      *value = function(x, gradient != nullptr ? gradient : spare.data());
      return true;
    }
    int NumParameters() const override { return static_cast<int>(spare.size()); }

    TimedQuadratic& function;
    mutable std::vector<double> spare;
  };
  ceres::GradientProblemSolver::Options options;
  options.max_lbfgs_rank = kHistory;
  options.use_approximate_eigenvalue_bfgs_scaling = true;
  options.max_num_iterations = iterations;
  options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 0;
  options.logging_type = ceres::SILENT;
  ceres::GradientProblemSolver::Summary summary;
  std::vector<double> x = function.start();
  ceres::Solve(options, ceres::GradientProblem(new Adapter(function)), x.data(), &summary);
  return std::ssize(summary.iterations) - 1;
}
