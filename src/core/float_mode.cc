#include "core/float_mode.h"

#include "core/float_control.h"

namespace samebits::detail {

DefaultFloatMode::DefaultFloatMode() : host_(read_control()) {
  if (!is_default_control(host_)) write_control(kDefaultControl);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (!is_default_control(host_)) write_control(host_);
}

}  // namespace samebits::detail
