// Convolution and pooling. A table of indices packs the windows side by side, and a product or a
// reduction does the rest. Their derivatives follow from those of the parts.
#include <algorithm>

#include "core/interruption.h"
#include "ops/ops.h"

namespace samebits {

using namespace detail;

namespace {

Shape space_of(const Tensor& x) {
  demand(x.rank() >= 3 && x.rank() <= 5,
         "it takes the axes (batch, one to three of space, channels)");
  return {x.shape().begin() + 1, x.shape().end() - 1};
}

Shape for_each_axis(const Shape& given, const Shape& otherwise, const std::string& name) {
  constexpr Index kLargest = Index{1} << 30;
  Shape all = given.size() == 1 ? Shape(otherwise.size(), given[0]) : given;
  if (all.empty()) all = otherwise;
  demand(all.size() == otherwise.size(), name + " needs one number, or one for each axis of space");
  for (const Index each : all)
    demand(each > 0 && each <= kLargest, name + " must be from 1 to 2^30");
  return all;
}

// How windows lie on a grid.
class Windows {
 public:
  Windows(const Shape& size, const Shape& default_strides, const WindowOptions& options)
      : size_(size),
        strides_(for_each_axis(options.strides, default_strides, "the stride")),
        dilations_(for_each_axis(options.dilations, Shape(size.size(), 1), "the dilation")),
        same_(options.padding == Padding::same) {}

  [[nodiscard]] Index taps() const { return element_count(size_); }

  // How many there are along each axis.
  [[nodiscard]] Shape counts_on(Shape grid) const {
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
      const Index starts = same_ ? grid[axis] : grid[axis] - span(axis) + 1;
      demand(same_ || starts > 0, "the window is larger than the input, and the padding is valid");
      grid[axis] = ceil_div(starts, strides_[axis]);
    }
    return grid;
  }

  // The grid that so many cover.
  [[nodiscard]] Shape grid_under(Shape counts) const {
    for (std::size_t axis = 0; axis < counts.size(); ++axis) {
      const Index overhang = same_ ? 0 : std::max<Index>(0, span(axis) - strides_[axis]);
      counts[axis] = (counts[axis] * strides_[axis]) + overhang;
    }
    return counts;
  }

  // For each window and each of its taps, a row-major position. Padding is out of range.
  [[nodiscard]] Tensor table(const Shape& grid) const {
    const Shape counts = counts_on(grid);
    const Index outside = element_count(grid);
    Buffer table = allocate_host(sizeof(Index));
    Shape size = {1, 1};
    // It grows by one axis at a time.
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
      const Index overhang = ((counts[axis] - 1) * strides_[axis]) + span(axis) - grid[axis];
      const Index before = std::max<Index>(0, overhang) / 2;
      const Shape next = {size[0] * counts[axis], size[1] * size_[axis]};
      const Buffer wider = allocate_host(zeros(next, DType::i64).bytes());
      auto* entry = wider.as<Index>();
      for (Index window = 0; window < next[0]; ++window) {
        if (window % 1024 == 0) stop_if_interrupted();
        const Index start = (window % counts[axis] * strides_[axis]) - before;
        for (const Index outer :
             std::span(table.as<Index>() + (window / counts[axis] * size[1]), size[1])) {
          for (Index at = start; at < start + span(axis); at += dilations_[axis]) {
            *entry++ =
                at < 0 || at >= grid[axis] ? outside : std::min(outside, (outer * grid[axis]) + at);
          }
        }
      }
      table = wider;
      size = next;
    }
    return frozen(table, DType::i64, {element_count(size)});
  }

  // Gives the axes (batch, window, tap, channel).
  [[nodiscard]] Tensor pack(const Tensor& x, double padding) const {
    const Shape grid = space_of(x);
    const Index batch = x.shape()[0];
    const Index channels = x.shape().back();
    const Tensor taken =
        gather(reshape(x, {batch, element_count(grid), channels}), table(grid), 1, padding);
    return reshape(taken, {batch, element_count(counts_on(grid)), taps(), channels});
  }

 private:
  [[nodiscard]] Index span(std::size_t axis) const {
    return ((size_[axis] - 1) * dilations_[axis]) + 1;
  }

  Shape size_, strides_, dilations_;
  bool same_;
};

// From the axes (batch, position, ..., channel).
Tensor on_grid(const Tensor& flat, Shape grid) {
  grid.insert(grid.begin(), flat.shape()[0]);
  grid.push_back(flat.shape().back());
  return reshape(flat, grid);
}

// The kernel's gradient is then a sum over the images, so they can stay in their tiles.
Tensor image_by_image(const Tensor& images, const Tensor& matrix) {
  return matrix_product(
      images, broadcast_to(matrix, {images.shape()[0], matrix.shape()[0], matrix.shape()[1]}));
}

Windows windows_of_kernel(const Tensor& x, const Tensor& kernel, const WindowOptions& options) {
  const Shape unit(space_of(x).size(), 1);
  demand(kernel.rank() == x.rank(),
         "the kernel has the axes (those of space, input channels, output channels)");
  demand(kernel.shape().end()[-2] == x.shape().back(), "the input channels differ");
  const Shape size(kernel.shape().begin(), kernel.shape().end() - 2);
  return {for_each_axis(size, unit, "the kernel's size"), unit, options};
}

Windows windows_of_pool(const Tensor& x, const Shape& window, const WindowOptions& options) {
  const Shape size = for_each_axis(window, Shape(space_of(x).size(), 0), "the window");
  return {size, size, options};
}

}  // namespace

Tensor conv(const Tensor& x, const Tensor& kernel, const WindowOptions& options) {
  return operation("conv", {x, kernel}, [&] {
    const Windows windows = windows_of_kernel(x, kernel, options);
    const Tensor packed = windows.pack(x, 0);
    const Index terms = windows.taps() * x.shape().back();
    const Tensor product = image_by_image(reshape(packed, {x.shape()[0], packed.shape()[1], terms}),
                                          reshape(kernel, {terms, kernel.shape().back()}));
    return on_grid(product, windows.counts_on(space_of(x)));
  });
}

Tensor conv_transpose(const Tensor& x, const Tensor& kernel, const WindowOptions& options) {
  return operation("conv_transpose", {x, kernel}, [&] {
    const Windows windows = windows_of_kernel(x, kernel, options);
    const Shape grid = windows.grid_under(space_of(x));
    const Index batch = x.shape()[0];
    const Index count = element_count(space_of(x));
    const Index inputs = x.shape().back();
    const Index outputs = kernel.shape().back();
    const Tensor by_input =
        transpose(reshape(kernel, {windows.taps(), inputs, outputs}), {1, 0, 2});
    const Tensor copies = image_by_image(reshape(x, {batch, count, inputs}),
                                         reshape(by_input, {inputs, windows.taps() * outputs}));
    const Tensor terms = reshape(copies, {batch, count * windows.taps(), outputs});
    return on_grid(scatter(terms, windows.table(grid), 1, element_count(grid)), grid);
  });
}

Tensor max_pool(const Tensor& x, const Shape& window, const WindowOptions& options) {
  return operation("max_pool", {x}, [&] {
    const Windows windows = windows_of_pool(x, window, options);
    return on_grid(max_along(windows.pack(x, -kInfinity), 2), windows.counts_on(space_of(x)));
  });
}

Tensor avg_pool(const Tensor& x, const Shape& window, const WindowOptions& options) {
  return operation("avg_pool", {x}, [&] {
    const Windows windows = windows_of_pool(x, window, options);
    Shape one_image = x.shape();
    one_image.front() = one_image.back() = 1;
    const Tensor inside = sum_along(windows.pack(ones(one_image, x.dtype()), 0), 2);
    return on_grid(sum_along(windows.pack(x, 0), 2) / inside, windows.counts_on(space_of(x)));
  });
}

Tensor upsample(const Tensor& x, const Shape& factors) {
  return operation("upsample", {x}, [&] {
    const Shape each = for_each_axis(factors, Shape(space_of(x).size(), 0), "the factor");
    Tensor result = x;
    for (int axis = x.rank() - 2; axis > 0; --axis) result = repeat(result, each[axis - 1], axis);
    return result;
  });
}

}  // namespace samebits
