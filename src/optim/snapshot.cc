#include "optim/snapshot.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "runtime/values.h"

namespace samebits::detail {

void Snapshot::array(const std::string& name, std::span<double> values) {
  if (mode_ == Mode::compare) return compare(name, std::ssize(values));
  if (restoring()) {
    std::ranges::copy(find(name, std::ssize(values)), values.begin());
  } else {
    add(name, DType::f64, {values.begin(), values.end()});
  }
}

void Snapshot::tensor(const std::string& name, const Tensor& stored) {
  if (mode_ == Mode::compare) return compare(name, stored.size());
  if (restoring()) {
    write_values(find(name, stored.size()), stored.dtype(), memory_of(stored));
  } else {
    add(name, stored.dtype(), values_of(stored));
  }
}

void Snapshot::expect(bool holds) {
  if (!holds) fail("the saved state has a field that is out of range");
}

const std::vector<double>& Snapshot::find(const std::string& name, Index size, bool or_more) const {
  const auto found = archive_.arrays.find(name);
  const Index held = found == archive_.arrays.end() ? -1 : std::ssize(found->second.values);
  if (held < size || (held > size && !or_more)) {
    fail("the saved state has no {} of {}", quote(name), counted(size, "number"));
  }
  return found->second.values;
}

void Snapshot::compare(const std::string& name, Index size) {
  const auto found = archive_.arrays.find(name);
  fits_ = fits_ && found != archive_.arrays.end() && std::ssize(found->second.values) == size;
}

void Snapshot::add(const std::string& name, DType dtype, std::vector<double> values) {
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, kNaN);
  archive_.arrays[name] = {dtype, {std::ssize(values)}, std::move(values)};
}

}  // namespace samebits::detail
