#pragma once

#include "bindings.h"
#include "learn/dataset.h"

namespace samebits::python {

using Report = std::function<void(detail::Index iteration, detail::Index evaluations, double loss)>;

/// The model, and what `fit --json` prints.
using Fitted = std::pair<Model, std::string>;

/// Trains on what `make` gives for the checked options. The warnings of both are in the record.
Fitted fit_dataset(const FitOptions& given, const Report& report, double seconds_so_far,
                   const std::function<detail::Dataset(const FitOptions&)>& make);

}  // namespace samebits::python
