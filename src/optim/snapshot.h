#pragma once

#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/archive.h"

namespace samebits::detail {

/// Moves state to or from an archive. A class lists its fields once, in `transfer(Snapshot&)`, for
/// both directions. The names and the order of the fields are part of the checkpoint's format.
class Snapshot {
 public:
  enum class Mode : std::uint8_t { save, restore, compare };

  Snapshot(Archive& archive, Mode mode) : archive_(archive), mode_(mode) {}

  [[nodiscard]] bool restoring() const { return mode_ == Mode::restore; }

  /// After a comparison, which changes neither side: whether every field has its array.
  [[nodiscard]] bool fits() const { return fits_; }

  /// Each throws, when it restores, if the archive has no array of that name and size.
  void array(const std::string& name, std::span<double> values);
  void tensor(const std::string& name, const Tensor& stored);

  /// Numbers, flags and enumerators, as one array.
  template <class... T>
  void fields(const std::string& name, T&... fields) {
    std::vector<double> values = {static_cast<double>(fields)...};
    array(name, values);
    const double* next = values.data();
    ((fields = convert<T>(*next++)), ...);
  }

  /// Restores the first fields of an array that may have any number of others.
  template <class... T>
  void first_fields(const std::string& name, T&... fields) {
    const double* next = find(name, sizeof...(T), true).data();
    ((fields = convert<T>(*next++)), ...);
  }

  /// Throws unless a restored state makes sense.
  static void expect(bool holds);

 private:
  template <class T>
  static T convert(double value) {
    if constexpr (std::is_floating_point_v<T>) return value;
    // A count must have room to grow.
    expect(value >= -1 && value <= (sizeof(T) < sizeof(Index) ? 0x1p30 : 0x1p53));
    return static_cast<T>(static_cast<Index>(value));
  }

  [[nodiscard]] const std::vector<double>& find(const std::string& name, Index size,
                                                bool or_more = false) const;
  void compare(const std::string& name, Index size);
  void add(const std::string& name, DType dtype, std::vector<double> values);

  Archive& archive_;
  Mode mode_;
  bool fits_ = true;
};

}  // namespace samebits::detail
