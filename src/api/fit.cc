#include "samebits/fit.h"

#include "core/error.h"
#include "learn/options.h"
#include "learn/train.h"

namespace samebits {

using namespace detail;

namespace {

Model as_model(ModelState state) { return Model(std::make_shared<ModelState>(std::move(state))); }

TableAccess named_column(const std::string& name, std::span<const double> values) {
  Table table = borrow_table(name, values.data(), std::ssize(values), 1);
  table.names = {name};
  return access_to(std::move(table));
}

}  // namespace

Model fit(const std::filesystem::path& data, const FitOptions& options) {
  const FitOptions checked = checked_options(options);
  Dataset rows = make_dataset({data, {}, checked}, checked);
  return as_model(train(std::move(rows), checked));
}

Model fit(std::span<const double> x, std::span<const double> y, const FitOptions& options,
          std::span<const double> weights) {
  const FitOptions checked = checked_options(options);
  if (x.empty() || y.empty() || x.size() % y.size() != 0) {
    fail("fit: {} values of x do not make one row for each of {} labels", x.size(), y.size());
  }
  if (!options.labels.empty()) fail("fit: give either y or a file of labels, not both");
  Shard::Columns columns{named_column("y", y)};
  if (!weights.empty()) columns.weights = named_column("weights", weights);
  const Table table = borrow_table("x", x.data(), std::ssize(y), std::ssize(x) / std::ssize(y));
  Dataset rows = make_dataset({table, columns}, checked);
  return as_model(train(std::move(rows), checked));
}

}  // namespace samebits
