#include "graph/shape_rules.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace samebits::detail {
namespace {

class ShapeRule {
 public:
  ShapeRule(Op op, const Tensors& operands, const Attributes& attributes)
      : op_(op), operands_(operands), attributes_(attributes) {}

  [[nodiscard]] Shape apply() const {
    const Primitive& row = primitive(op_);
    ensure(row.arity < 0 ? !operands_.empty() : row.arity == std::ssize(operands_),
           "a primitive has its number of operands");
    for (const Tensor& operand : operands_) {
      need(operand.dtype() == operands_[0].dtype(), "the dtypes differ");
    }
    const Index leaf = attributes_.leaf;
    need(leaf >= kLeaf && (leaf & (leaf - 1)) == 0, "a leaf is 256 terms times a power of two");
    switch (row.kind) {
      case Kind::source:
        return source();
      case Kind::annotation:
        return shape(0);
      case Kind::view:
        return view();
      case Kind::concatenate:
        return concatenate();
      case Kind::map:
        return shared_shape();
      case Kind::reduce:
        return with_extent(shared_shape(), 1);
      case Kind::matmul:
        need(shape(0).size() == 2 && shape(1).size() == 2, "both must be matrices");
        need(shape(0)[1] == shape(1)[0], "the inner extents differ");
        return {shape(0)[0], shape(1)[1]};
      case Kind::cholesky:
        return square_batch();
      case Kind::solve:
        need(shape(1) == Shape{square_batch()[0], shape(0)[1]}, "each matrix needs one vector");
        return shape(1);
    }
    return {};
  }

 private:
  void need(bool holds, std::string_view cause) const {
    if (!holds) reject(primitive(op_).name, operands_, cause);
  }

  [[nodiscard]] const Shape& shape(int operand) const { return operands_[operand].shape(); }

  [[nodiscard]] const Shape& stated_shape() const {
    const Shape& stated = attributes_.shape;
    need(stated.size() <= kMaxRank, "a tensor has at most 8 axes");
    need(std::ranges::all_of(stated, [](Index n) { return n >= 0; }), "an extent is negative");
    return stated;
  }

  [[nodiscard]] int axis_of(const Shape& whole) const {
    need(attributes_.axis >= 0 && attributes_.axis < std::ssize(whole), "there is no such axis");
    return attributes_.axis;
  }

  [[nodiscard]] Shape with_extent(Shape whole, Index extent) const {
    whole[axis_of(whole)] = extent;
    return whole;
  }

  [[nodiscard]] const Shape& shared_shape() const {
    for (const Tensor& operand : operands_) need(operand.shape() == shape(0), "the shapes differ");
    return shape(0);
  }

  [[nodiscard]] const Shape& square_batch() const {
    need(shape(0).size() == 3 && shape(0)[1] == shape(0)[2], "it takes a batch of square matrices");
    return shape(0);
  }

  [[nodiscard]] Shape source() const {
    const Index count = element_count(stated_shape());
    const Buffer& buffer = attributes_.buffer;
    need(op_ == Op::input || std::ssize(attributes_.values) == count, "the values do not fill it");
    need(buffer.address == nullptr || buffer.bytes >= count * size_of(attributes_.dtype),
         "the buffer is too small");
    need(attributes_.axis < std::ssize(attributes_.shape), "there is no such axis");
    return attributes_.shape;
  }

  [[nodiscard]] Shape view() const {
    const Shape& from = shape(0);
    if (op_ == Op::transpose) return transpose();
    if (op_ == Op::slice) {
      const auto start = attributes_.start;
      const auto stop = attributes_.stop;
      need(0 <= start && start <= stop && stop <= from[axis_of(from)], "it is out of range");
      return with_extent(from, stop - start);
    }
    const Shape& to = stated_shape();
    const bool fits = op_ == Op::reshape ? element_count(to) == element_count(from)
                                         : to.size() == from.size() && common_shape(from, to) == to;
    if (!fits) need(false, "it cannot take the shape " + shape_text(to));
    return to;
  }

  [[nodiscard]] Shape transpose() const {
    std::vector<int> axes(shape(0).size());
    std::iota(axes.begin(), axes.end(), 0);
    need(std::ranges::is_permutation(axes, attributes_.order), "each axis must be named once");
    Shape result;
    for (const int axis : attributes_.order) result.push_back(shape(0)[axis]);
    return result;
  }

  [[nodiscard]] Shape concatenate() const {
    Index total = 0;
    for (const Tensor& part : operands_) {
      need(with_extent(part.shape(), 0) == with_extent(shape(0), 0), "the other axes differ");
      total += part.shape()[attributes_.axis];
    }
    return with_extent(shape(0), total);
  }

  Op op_;
  const Tensors& operands_;
  const Attributes& attributes_;
};

}  // namespace

Shape result_shape(Op op, const Tensors& operands, const Attributes& attributes) {
  return ShapeRule(op, operands, attributes).apply();
}

void reject(std::string_view name, const Tensors& operands, std::string_view cause) {
  std::string described;
  for (const Tensor& operand : operands) {
    described += fmt::format(" {} {} {}", described.empty() ? "of" : "and",
                             to_string(operand.dtype()), shape_text(operand.shape()));
  }
  fail("{}{}: {}", name, described, cause);
}

}  // namespace samebits::detail
