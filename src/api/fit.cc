#include "samebits/fit.h"

#include "core/error.h"
#include "learn/options.h"
#include "learn/train.h"

namespace samebits {

using namespace detail;

namespace {

Model fit_sources(Sources sources, const FitOptions& options) {
  return Model(
      std::make_shared<ModelState>(train(make_dataset(std::move(sources), options), options)));
}

Table named_column(const std::string& name, std::span<const double> values) {
  Table table = borrow_table(name, values.data(), std::ssize(values), 1);
  table.names = {name};
  return table;
}

}  // namespace

Model fit(const std::filesystem::path& data, const FitOptions& options) {
  const FitOptions checked = checked_options(options);
  return fit_sources(read_sources(data, checked), checked);
}

Model fit(std::span<const double> x, std::span<const double> y, const FitOptions& options,
          std::span<const double> weights) {
  const FitOptions checked = checked_options(options);
  if (x.empty() || y.empty() || x.size() % y.size() != 0) {
    fail("fit: {} values of x do not make one row for each of {} labels", x.size(), y.size());
  }
  if (!options.labels.empty()) fail("fit: give either y or a file of labels, not both");
  Sources sources{borrow_table("x", x.data(), std::ssize(y), std::ssize(x) / std::ssize(y)),
                  named_column("y", y)};
  if (!weights.empty()) sources.weights = named_column("weights", weights);
  return fit_sources(std::move(sources), checked);
}

}  // namespace samebits
