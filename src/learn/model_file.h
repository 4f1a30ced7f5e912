// The model file. docs/model-file.md describes the format.
#pragma once

#include <filesystem>
#include <string>

#include "learn/model_state.h"

namespace samebits::detail {

inline constexpr int kFormatVersion = 1;

void save_model(const ModelState& model, const std::filesystem::path& path);
ModelState load_model(const std::filesystem::path& path);

}  // namespace samebits::detail
