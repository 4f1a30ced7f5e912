// The elementary functions, written once for every back end. Include this file inside a namespace
// that holds a shim like the one in math/scalar.h. `V` is a number or a vector of numbers, and no
// lane's result depends on another's.
//
// Each function carries its leading terms as an unevaluated sum of two numbers, so that the last
// rounding is nearly all of its error. The operations are frozen: saved models predict through
// them.

// clang-format off
#include "math/basics-inl.h"
#include "math/pairs-inl.h"
#include "math/exponential-inl.h"
#include "math/logarithm-inl.h"
#include "math/power-inl.h"
#include "math/hyperbolic-inl.h"
#include "math/circular-inl.h"
#include "math/angle-inl.h"
#include "math/roots-inl.h"
#include "math/remainder-inl.h"
#include "math/error_function-inl.h"
#include "math/gamma-inl.h"
#include "math/zeta-inl.h"
// clang-format on
