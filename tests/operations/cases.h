#pragma once

#include <samebits/samebits.h>

#include <map>
#include <string>

/// A use of each public operation, by the name under which oracles.py has its meaning.
const std::map<std::string, samebits::TensorFunction>& cases();
