// What the families of integers and of sequences need, beyond prelude.h.
#pragma once

#include "backends/cpu/argsort.h"
#include "backends/cpu/gather.h"
#include "backends/cpu/planes.h"
#include "backends/running_totals.h"
