#include "tests/operations/cases.h"

namespace {

using namespace samebits;
using Cases = std::map<std::string, TensorFunction>;
using T = const Tensor&;

Cases create_cases() {
  return {
      {"constants",
       [](T a) {
         return a * constant({1, 2, 3}, {3}, a.dtype()) + full({2, 1}, 0.5, a.dtype()) +
                ones({3}, a.dtype()) + zeros({}, a.dtype()) + empty({1}, a.dtype());
       }},
      {"like", [](T a) { return concatenate({zeros_like(a), ones_like(a), a}); }},
      {"arange", [](T a) { return a * arange(3, a.dtype()) + arange(1, -0.25, -0.5, a.dtype()); }},
      {"eye", [](T a) { return a * eye(3, a.dtype()); }},
      {"fromfunction",
       [](T a) {
         return a * fromfunction([](T i, T j) { return (10 * i) + j; }, {2, 3}, a.dtype());
       }},
      {"variable",
       [](T a) {
         const Tensor x = variable(a.shape(), a.dtype());
         return compile({x}, {x * exp(x)})(a);
       }},
  };
}

Cases index_cases() {
  return {
      {"get element", [](T a) { return get(a, {1, -2, 3}); }},
      {"get row", [](T a) { return get(a, {-1}); }},
      {"get column", [](T a) { return get(a, {Slice{}, 2}); }},
      {"get slices", [](T a) { return get(a, {Slice{1}, Slice{.step = -2}, Slice{-9, 9, 3}}); }},
      {"get nothing", [](T a) { return get(a, {Slice{2, 1}}); }},
      {"set element", [](T a, T b) { return set(a, {1, -2, 3}, b); }},
      {"set row", [](T a, T b) { return set(a, {0}, b); }},
      {"set column", [](T a) { return set(a, {Slice{}, 2}, 7); }},
      {"set slices",
       [](T a, T b) { return set(a, {Slice{1}, Slice{.step = -2}, Slice{-9, 9, 3}}, b); }},
      {"slice", [](T a) { return slice(a, -1, 1, 3) * slice(a, -1, 2, 4) + slice(a, -1, 1, 3); }},
      {"take", [](T a) { return take(a, {2, 0, 2, -1}); }},
      {"take by tensor",
       [](T a) { return take(a, constant({1, 0, 3, 3}, {2, 2}, DType::i32), 1); }},
      {"stack",
       [](T a) {
         const Tensors rows = unstack(a, 1);
         return stack({rows[2], rows[0], rows[2]}, -1);
       }},
      {"one_hot",
       [](T a) { return a * one_hot(constant({2, 0, 9}, {3}, DType::i64), 4, a.dtype()); }},
  };
}

Cases shape_cases() {
  return {
      {"astype",
       [](T a) {
         return astype(astype(a, DType::f64), a.dtype()) *
                astype(astype(4 * a, DType::i32), a.dtype());
       }},
      {"reshape", [](T a) { return reshape(transpose(a), {-1, 6}); }},
      {"expand_dims", [](T a) { return expand_dims(a, -2); }},
      {"broadcast_to", [](T a) { return broadcast_to(a, {2, 3, 4}); }},
      {"transpose", [](T a) { return transpose(a, {1, -1, 0}); }},
      {"flip", [](T a) { return flip(a) * flip(a, {0, -1}); }},
      {"tile", [](T a) { return tile(a, {2, 1, 3}); }},
      {"repeat", [](T a) { return repeat(a, 3, 0); }},
      {"pad", [](T a) { return pad(a, {{1, 0}, {2, 1}}, 0.5); }},
      {"concatenate", [](T a, T b) { return concatenate({a, b, a}, -1); }},
      {"split", [](T a) { return split(a, 2, 1)[1] * split_at(a, {1, 3}, 1)[1]; }},
  };
}

Cases elementwise_cases() {
  return {
      {"arithmetic", [](T a, T b) { return -(a + b) * (a - b) / b; }},
      {"scalars",
       [](T a) {
         return (2 + a) * (a + 3) * (2 - a) * (a - 3) * (2 * a) * (a * 3) * (2 / a) * (a / 3);
       }},
      {"whole powers",
       [](T a) { return pow(a, 0) + pow(a, 1) + pow(a, 2) + pow(a, 3) + pow(a, -2); }},
      {"clip", [](T a, T b) { return clip(a, -0.5, b); }},
      {"fma", [](T a, T b, T c) { return fma(a, b, c) * fma(2, a, 1) * fma(a, 2, c); }},
      {"where",
       [](T a, T b, T c) {
         return where(less(a, 0), b, c) * where(less(a, 0), 2, c) * where(less(a, 0), b, 3);
       }},
      {"stop_gradient", [](T a) { return a + (stop_gradient(a) * 0); }},
  };
}

Cases reduce_cases() {
  return {
      {"argmax",
       [](T a) {
         return astype(argmax(a), a.dtype()) + astype(argmax(a, 1, true), a.dtype()) +
                astype(argmax(a, {0, 2}, true), a.dtype());
       }},
      {"softmax", [](T a) { return softmax(a) * softmax(a, 0); }},
      {"clip_by_norm",
       [](T a) { return clip_by_norm(a, 1.2, -1) + clip_by_norm(a, 2) + clip_by_norm(a, 99); }},
  };
}

Cases higher_order_cases() {
  return {
      {"map",
       [](T a, T b) {
         return map(
             [&](T row) {
               return sin(row) * sum(row * b) +
                      matmul(transpose(expand_dims(b, 0) * expand_dims(b, 1)), flip(row));
             },
             a);
       }},
      {"map over matrices",
       [](T a) {
         return map([](T m) { return inv(m) + cholesky(matmul(m, transpose(m))) + max(m); }, a);
       }},
      {"map of a gradient",
       [](T a, T b) { return map(grad([&](T row) { return sum(tanh(row * b)); }), a); }},
      {"map of a constant", [](T a, T b) { return map([&](T /*row*/) { return b; }, a); }},
      {"map with what is shared",
       [](T a, T b) {
         const auto each = [&](T row) {
           return solve(b, take(b, stack({argmax(row), argmax(-row)}), 1)) * sum(solve(b * b, row));
         };
         return map(each, a);
       }},
      {"fold",
       [](T a, T b) { return fold([](T state, T row) { return tanh(state * row) + row; }, b, a); }},
      {"scan",
       [](T a, T b) { return scan([](T state, T row) { return state * row; }, b, a).second; }},
      {"scan with results",
       [](T a, T b) {
         const auto [last, all] =
             scan([](T state, T row) { return std::pair(state + row, dot(state, row)); }, b, a);
         return concatenate({last, all});
       }},
  };
}

Cases update_cases() {
  const auto places = [] { return constant({2, 0, 2, -1, 7}, {5}, DType::i32); };
  const auto starts = [] { return unstack(constant({1, -3, 9}, {3}, DType::i64)); };
  return {
      {"at set", [=](T a, T b) { return at(a, places(), 1).set(b); }},
      {"at add", [=](T a, T b) { return at(a, places(), 1).add(b); }},
      {"at multiply", [=](T a, T b) { return at(a, places(), 1).multiply(b); }},
      {"at min", [=](T a, T b) { return at(a, places(), 1).min(b); }},
      {"at max", [=](T a, T b) { return at(a, places(), 1).max(b); }},
      {"dynamic_slice", [=](T a) { return dynamic_slice(a, starts(), {2, 2, 3}); }},
      {"dynamic_update_slice", [=](T a, T b) { return dynamic_update_slice(a, b, starts()); }},
  };
}

Cases integer_cases() {
  return {
      {"floor_divide", [](T a, T b) { return a * floor_divide(a, b); }},
      {"remainder", [](T a, T b) { return square(remainder(a, b)); }},
      {"bits",
       [](T a) {
         const Tensor n = astype(20 * a, DType::i16);
         const Tensor all =
             stack({bitwise_and(n, 6), bitwise_or(n, 6), bitwise_xor(n, 6), invert(n),
                    left_shift(n, 2), right_shift(n, 1), floor_divide(n, 3), remainder(n, -3)});
         return a * astype(all, a.dtype());
       }},
      {"bitcast",
       [](T a) { return a * astype(bitcast(astype(20 * a, DType::i8), DType::u8), a.dtype()); }},
  };
}

Cases sequence_cases() {
  return {
      {"cumsum", [](T a) { return cumsum(a) * cumsum(a, -1, true); }},
      {"cumprod", [](T a) { return cumprod(a) * cumprod(a, -1, true); }},
      {"cummax", [](T a) { return cummax(a) * cummax(a, -1, true); }},
      {"cummin", [](T a) { return cummin(a) * cummin(a, -1, true); }},
      {"sort", [](T a) { return sort(a) * sort(a, 1, true); }},
      {"argsort", [](T a) { return a * astype(argsort(a) + argsort(a, 1, true), a.dtype()); }},
      {"top_k", [](T a) { return top_k(a, 2).first * astype(top_k(a, 2).second, a.dtype()); }},
      {"polygamma", [](T a) { return stack({polygamma(0, a), polygamma(1, a), polygamma(3, a)}); }},
  };
}

Cases transform_cases() {
  return {
      {"scan of lists",
       [](T a, T b) {
         const auto step = [](T x, T y, T row) { return Tensors{y, sin(x * row) + y, x * y}; };
         const Tensors all = scan(step, {b, 2 * b}, {a}, a.shape()[0], true);
         return all[0] * all[1] * all[2];
       }},
      {"while_loop",
       [](T a) {
         const auto is_small = [](T x, T /*count*/) { return less(x, 50); };
         const auto step = [](T x, T count) { return std::pair(2 * x, count + 1); };
         const auto doublings = [&](T x) {
           return while_loop(is_small, step, {x, zeros_like(x)})[1];
         };
         return a * map(doublings, stop_gradient(a));
       }},
      {"cond",
       [](T a) {
         const auto root = [](T x) { return sqrt(x); };
         const auto each = [&](T x) {
           return cond(less(0, x), root, [](T y) { return sin(y); }, x);
         };
         return map(each, a) * each(sum(a));
       }},
      {"vmap",
       [](T a, T b, T c) {
         const auto each = [](T x, T shared, T y) { return cumsum(matmul(x, shared)) * y; };
         return vmap(each, {.in_axes = {1, std::nullopt, 0}, .out_axes = {-1}})(a, b, c);
       }},
      {"jacobian",
       [](T a) {
         const Tensor tall = jacobian([](T x) { return expand_dims(x, 1) * sin(x); })(a);
         return tall + jacobian([](T x) { return sum(exp(x)); })(a);
       }},
      {"hessian", [](T a) { return hessian([](T x) { return logsumexp(x); })(a); }},
      {"custom_vjp",
       [](T a, T b) {
         const auto both = [](T x, T y) { return std::pair(x * y, sin(x)); };
         const auto forward = [](T x, T y) { return Tensors{x * y, sin(x), x, y}; };
         const auto backward = [](T x, T y, T g, T h) {
           return std::pair((g * y) + (h * cos(x)), g * x);
         };
         const Tensors all = custom_vjp(both, forward, backward)({a, b});
         return all[0] * all[1];
       }},
      {"tree_map",
       [](T a, T b) {
         return stack(tree_map([](T x, T y) { return x * exp(y); }, Tensors{a, b}, Tensors{b, a}));
       }},
  };
}

// What is unique of each factorisation, whatever the signs of its vectors.
Cases factorisation_cases() {
  return {
      {"solve_triangular",
       [](T a, T b) {
         return solve_triangular(a, b) +
                solve_triangular(a, b, {.lower = true, .transpose = true, .unit_diagonal = true});
       }},
      {"lu",
       [](T a) {
         const auto [rows, l, u] = lu(a);
         return l + u + astype(rows, a.dtype());
       }},
      {"slogdet", [](T a) { return slogdet(a).first * slogdet(a).second; }},
      {"qr", [](T a) { return concatenate({square(qr(a).first), square(qr(a).second)}); }},
      {"eigh", [](T a) { return eigh(a).first * square(eigh(a).second); }},
      {"svd",
       [](T a) {
         const auto [u, s, vh] = svd(a, false);
         return s * concatenate({square(u), transpose(square(vh))});
       }},
      {"einsum", [](T a, T b, T c) { return einsum("...ij,jkk,i->k...", {a, b, c}); }},
  };
}

Cases linear_algebra_cases() {
  return {
      {"dot", [](T a, T b, T c) { return dot(a, b) + dot(c, a) + dot(c, c); }},
      {"batch_dot", [](T a, T b) { return batch_dot(a, b); }},
      {"matmul with options",
       [](T a, T b, T c) {
         return matmul(
             a, b, {.transpose_a = true, .transpose_b = true, .alpha = 0.3, .beta = -2, .c = c});
       }},
      {"trace", [](T a) { return trace(a); }},
      {"cholesky", [](T a) { return cholesky(a); }},
      {"inv", [](T a) { return inv(a); }},
      {"matmul", [](T a, T b) { return matmul(a, b); }},
      {"solve", [](T a, T b) { return solve(a, b); }},
  };
}

Cases windows_cases() {
  return {
      {"conv", [](T a, T b) { return conv(a, b); }},
      {"conv same", [](T a, T b) { return conv(a, b, {.padding = Padding::same}); }},
      {"conv strided and dilated",
       [](T a, T b) { return conv(a, b, {.strides = {2}, .dilations = {2}}); }},
      {"conv by axis", [](T a, T b) { return conv(a, b, {{3, 2}, {1, 2}, Padding::same}); }},
      {"conv_transpose", [](T a, T b) { return conv_transpose(a, b, {.strides = {2}}); }},
      {"conv_transpose same",
       [](T a, T b) { return conv_transpose(a, b, {.strides = {2}, .padding = Padding::same}); }},
      {"conv_transpose dilated", [](T a, T b) { return conv_transpose(a, b, {.dilations = {2}}); }},
      {"max_pool", [](T a) { return max_pool(a, {2}); }},
      {"max_pool same",
       [](T a) { return max_pool(a, {3}, {.strides = {2}, .padding = Padding::same}); }},
      {"avg_pool", [](T a) { return avg_pool(a, {2}); }},
      {"avg_pool same",
       [](T a) { return avg_pool(a, {3}, {.strides = {2}, .padding = Padding::same}); }},
      {"upsample", [](T a) { return upsample(a, {2, 3}); }},
  };
}

void add_families(Cases& all) {
  const std::map<std::string, Tensor (*)(T)> unary = {
      {"abs", abs},     {"sign", sign},       {"floor", floor},       {"ceil", ceil},
      {"round", round}, {"square", square},   {"sqrt", sqrt},         {"exp", exp},
      {"expm1", expm1}, {"log", log},         {"log1p", log1p},       {"log2", log2},
      {"log10", log10}, {"sigmoid", sigmoid}, {"softplus", softplus}, {"relu", relu},
      {"sin", sin},     {"cos", cos},         {"tan", tan},           {"asin", asin},
      {"acos", acos},   {"atan", atan},       {"sinh", sinh},         {"cosh", cosh},
      {"tanh", tanh},   {"asinh", asinh},     {"acosh", acosh},       {"atanh", atanh},
      {"copy", copy},   {"rsqrt", rsqrt},     {"cbrt", cbrt},         {"erf", erf},
      {"erfc", erfc},   {"erfinv", erfinv},   {"lgamma", lgamma},     {"digamma", digamma}};
  all.insert(unary.begin(), unary.end());

  const std::map<std::string, Tensor (*)(const Term&, const Term&)> binary = {
      {"pow", pow},
      {"atan2", atan2},
      {"hypot", hypot},
      {"maximum", maximum},
      {"minimum", minimum},
      {"less", less},
      {"less_equal", less_equal},
      {"greater", greater},
      {"greater_equal", greater_equal},
      {"equal", equal},
      {"not_equal", not_equal}};
  for (const auto& [name, f] : binary) {
    all.emplace(name, [f](T a, T b) { return stack({f(a, b), f(a, 0.75), f(0.75, a), f(a, a)}); });
  }

  const std::map<std::string, Tensor (*)(T, const Axes&, bool)> reductions = {
      {"sum", sum},
      {"mean", mean},
      {"max", max},
      {"min", min},
      {"logsumexp", logsumexp},
      {"squared_norm", squared_norm},
      {"l1 norm", [](T x, const Axes& axes, bool keep) { return vector_norm(x, axes, keep, 1); }},
      {"l2 norm", [](T x, const Axes& axes, bool keep) { return vector_norm(x, axes, keep); }}};
  for (const auto& [name, f] : reductions) {
    all.emplace(name, [f](T a) {
      return (f(a, {}, false) * f(a, -2, true)) + f(a, {2, 0}, true) + f(a, 0, false);
    });
  }
}

}  // namespace

const Cases& cases() {
  static const Cases table = [] {
    Cases all;
    for (const auto group :
         {create_cases, index_cases, shape_cases, elementwise_cases, reduce_cases,
          higher_order_cases, linear_algebra_cases, windows_cases, update_cases, integer_cases,
          sequence_cases, transform_cases, factorisation_cases})
      all.merge(group());
    add_families(all);
    return all;
  }();
  return table;
}
