// What the kernels need. They are included inside a namespace, so they can include none of this.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>
#include <numbers>
#include <span>
#include <utility>

#include "backends/cpu/blocking.h"
#include "backends/cpu/product_plan.h"
#include "backends/host/grid.h"
#include "backends/host/kernels.h"
#include "core/float_control.h"
#include "core/interruption.h"
#include "core/thread_pool.h"
#include "math/constants.h"
#include "math/device.h"
#include "math/special_constants.h"
