// The transforms that apply a function many times.
#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "ops/batching.h"
#include "ops/ops.h"
#include "samebits/transforms.h"

namespace samebits {

using namespace detail;

namespace {

using MappedAxes = std::vector<std::optional<int>>;

MappedAxes axis_for_each(MappedAxes axes, const Tensors& tensors, std::string_view option) {
  if (axes.size() == 1) axes = MappedAxes(tensors.size(), axes[0]);
  if (axes.size() != tensors.size()) {
    fail("vmap: {} names {} for {}", option, axes.size(), counted(std::ssize(tensors), "tensor"));
  }
  return axes;
}

Tensor with_axis_moved(const Tensor& x, int from, int to) {
  return operation("vmap", {x}, [&] {
    demand(!is_complex(x.dtype()), kNotComplex);
    std::vector<int> order = checked_axes({}, x.rank());
    const int source = checked_axis(from, x.rank());
    order.erase(order.begin() + source);
    order.insert(order.begin() + checked_axis(to, x.rank()), source);
    return transpose(x, order);
  });
}

Tensors apply_to_rows(const TensorFunction& function, const VmapOptions& options,
                      Tensors arguments) {
  const MappedAxes in_axes = axis_for_each(options.in_axes, arguments, "in_axes");
  Tensors row;
  Tensors rows;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<int> axis = in_axes[i];
    if (!axis) continue;
    rows.push_back(with_axis_moved(arguments[i], *axis, 0));
    const Shape& shape = rows.back().shape();
    if (shape[0] != rows[0].shape()[0]) {
      fail("vmap: argument {} has {} along its axis, but an earlier one has {}", i,
           counted(shape[0], "row"), rows[0].shape()[0]);
    }
    row.push_back(placeholder_for_row("vmap", rows.back()));
    arguments[i] = row.back();
  }
  if (rows.empty()) fail("vmap: in_axes must name an axis of some argument");

  const Tracing tracing;
  const Tensors of_row = function(arguments);
  const MappedAxes out_axes = axis_for_each(options.out_axes, of_row, "out_axes");
  Tensors results = operation("vmap", rows, [&] { return for_all_rows(of_row, row, rows); });
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const std::optional<int> axis = out_axes[i]) {
      const Tensor all = with_rows(results[i], of_row[i], rows[0].shape()[0]);
      results[i] = with_axis_moved(all, 0, *axis);
    } else if (has_rows(results[i], of_row[i])) {
      fail("vmap: result {} differs from row to row, so out_axes must name an axis for it", i);
    }
  }
  return results;
}

}  // namespace

TensorFunction vmap(TensorFunction function, VmapOptions options) {
  return [function = std::move(function), options = std::move(options)](const Tensors& arguments) {
    return apply_to_rows(function, options, arguments);
  };
}

Tensors tree_map(const TensorFunction& function, const std::vector<Tensors>& lists) {
  if (lists.empty()) fail("tree_map: it needs a list");
  for (const Tensors& list : lists) {
    if (list.size() != lists[0].size())
      fail("tree_map: the lists have {} and {} tensors", lists[0].size(), list.size());
  }
  Tensors results(lists[0].size());
  Tensors arguments(lists.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::ranges::transform(lists, arguments.begin(), [&](const Tensors& list) { return list[i]; });
    results[i] = expect_results(function(arguments), 1)[0];
  }
  return results;
}

}  // namespace samebits
