// How Python values become the arguments of operations.
#pragma once

#include "bindings.h"

namespace nanobind::detail {

// Reads a `Target` as the `Source` from which `kMake` makes it.
template <class Target, class Source, auto kMake>
struct made_from {
  static constexpr auto Name = make_caster<Source>::Name;
  template <class T>
  using Cast = Target;
  template <class T>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle given, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    return source.from_python(given, flags, cleanup);
  }
  explicit operator Target() { return kMake(source.operator cast_t<Source>()); }

  make_caster<Source> source;
};

}  // namespace nanobind::detail

namespace samebits::python {

using TermSource = std::variant<double, Tensor>;
using AxesSource = std::variant<nb::tuple, std::vector<int>>;  // A tuple stands for all.
using KeySource = std::pair<std::uint64_t, std::uint64_t>;
using SubscriptSource = std::variant<std::int64_t, Slice>;

inline Term make_term(const TermSource& source) {
  return std::visit([](const auto& value) { return Term(value); }, source);
}
inline Axes make_axes(const AxesSource& source) {
  const auto* const list = std::get_if<std::vector<int>>(&source);
  return list != nullptr ? Axes(*list) : Axes();
}
inline RandomKey make_key(const KeySource& source) { return {source.first, source.second}; }
inline Subscripts make_subscripts(const std::vector<SubscriptSource>& sources) {
  Subscripts all;
  all.reserve(sources.size());
  for (const SubscriptSource& source : sources)
    all.push_back(std::visit([](const auto& value) { return Subscript(value); }, source));
  return all;
}

}  // namespace samebits::python

#define SAMEBITS_CASTER(Target, Source, make)            \
  template <>                                            \
  struct nanobind::detail::type_caster<samebits::Target> \
      : made_from<samebits::Target, Source, samebits::python::make> {}

SAMEBITS_CASTER(Term, samebits::python::TermSource, make_term);
SAMEBITS_CASTER(Axes, samebits::python::AxesSource, make_axes);
SAMEBITS_CASTER(RandomKey, samebits::python::KeySource, make_key);
SAMEBITS_CASTER(Subscripts, std::vector<samebits::python::SubscriptSource>, make_subscripts);
