#pragma once

#include <string>
#include <string_view>

namespace samebits::detail {

/// A plug-in exports `samebits_plugin()`, which gives a table whose first field is its version.
struct LoadedPlugin {
  const void* table = nullptr;
  std::string trouble{};  ///< A sentence that says why there is no table.
};

/// Loads libsamebits_NAME.so for good. With `shares_symbols`, libraries that are loaded later see
/// those that it brings.
LoadedPlugin load_plugin(std::string_view name, bool shares_symbols = false);

}  // namespace samebits::detail
