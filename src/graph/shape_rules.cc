#include "graph/shape_rules.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "graph/mistakes.h"
#include "graph/primitives.h"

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
    check_dtypes();
    const Index leaf = attributes_.leaf;
    need(leaf >= kLeaf && (leaf & (leaf - 1)) == 0, "a leaf is 256 terms times a power of two");
    Shape result = by_kind(row.kind);
    if (const std::string_view fault = fault_of(result); !fault.empty()) need(false, fault);
    return result;
  }

 private:
  void need(bool holds, std::string_view cause) const {
    if (!holds) reject(primitive(op_).name, operands_, cause);
  }

  void check_dtypes() const {
    const Kind kind = primitive(op_).kind;
    if (kind == Kind::sparse)
      return need(operands_.back().dtype() == operands_[2].dtype(), kSameDType);
    const bool indexed = kind == Kind::gather || kind == Kind::scatter;
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const DType dtype = operands_[i].dtype();
      need(!is_complex(dtype), kNotComplex);
      if (indexed && i == 1) {
        need(dtype == DType::i64, "indices are integers");
      } else if (kind != Kind::host && kind != Kind::control && op_ != Op::custom) {
        need(dtype == operands_[0].dtype(), kSameDType);
        if (kind >= Kind::map) check_takes(dtype);
      }
    }
    if (op_ == Op::bitcast) {
      need(size_of(attributes_.dtype) == size_of(operands_[0].dtype()) &&
               attributes_.dtype != DType::boolean && !is_complex(attributes_.dtype),
           "the dtypes must be numbers of one size");
    }
  }

  void check_takes(DType dtype) const {
    if (is_float(dtype))
      return need(takes_floats(op_), "it takes integers, and astype converts to them");
    need(takes_integers(op_, DType::i64), kOnlyFloats);
    need(takes_integers(op_, dtype), "it takes numbers, and astype converts bools to them");
  }

  [[nodiscard]] Shape by_kind(Kind kind) const {
    switch (kind) {
      case Kind::source:
        return source();
      case Kind::annotation:
        return {shape(0).begin(), shape(0).end() - (op_ == Op::complex ? 1 : 0)};
      case Kind::view:
        return view();
      case Kind::concatenate:
        return concatenate();
      case Kind::control:
        return {};
      case Kind::host:
      case Kind::result:
        return attributes_.shape;
      case Kind::sequence:
        return with_extent(shape(0), shape(0)[axis_of(shape(0))]);
      case Kind::factor:
        need(shape(0).size() == 3 && stated_shape().size() == 3, "it takes a batch of matrices");
        return attributes_.shape;
      case Kind::map:
      case Kind::convert:
        return shared_shape();
      case Kind::gather:
      case Kind::scatter:
        need(with_extent(shape(0), 0) == with_extent(shape(1), 0), "the other axes differ");
        need(operands_.back().shape() == shape(1), "each term needs one index");
        return shape(kind == Kind::gather ? 1 : 0);
      case Kind::reduce:
        return with_extent(shared_shape(), 1);
      case Kind::sparse:
        if (op_ == Op::unpack) return attributes_.shape;
        if (op_ == Op::sparse_gram) return gram(attributes_.shape, shape(4));
        return {attributes_.shape[op_ == Op::sparse_total ? 1 : 0], shape(4)[1]};
      case Kind::gram:
        return gram(shape(0), shape(1));
      case Kind::matmul:
        return product();
      case Kind::cholesky:
        return square_batch();
      case Kind::substitute:
        need(shape(1) == Shape{square_batch()[0], shape(0)[1]}, "each matrix needs one vector");
        return shape(1);
      case Kind::solve:
        need(shape(1).size() == 3 && shape(1)[0] == square_batch()[0] && shape(1)[1] == shape(0)[1],
             "the right side needs as many rows as the matrix");
        return shape(1);
    }
    return {};
  }

  [[nodiscard]] Shape gram(const Shape& rows, const Shape& weights) const {
    constexpr Index kWidestVector = 16;
    need(rows.size() == 2 && weights == Shape{rows[0], 1}, "each row needs a weight");
    const Index side = round_up(rows[1] + 1, kWidestVector);
    return {side, side};
  }

  [[nodiscard]] Shape product() const {
    Shape a = shape(0);
    Shape b = shape(1);
    need(a.size() >= 2 && a.size() == b.size() && std::equal(a.begin(), a.end() - 2, b.begin()),
         "it takes matrices, in equal batches");
    need(a.size() < kMaxRank, "a product has at most 7 axes");
    if (attributes_.transposed[0]) std::swap(a.end()[-2], a.back());
    if (attributes_.transposed[1]) std::swap(b.end()[-2], b.back());
    need(a.back() == b.end()[-2], "the inner extents differ");
    a.back() = b.back();
    return a;
  }

  [[nodiscard]] const Shape& shape(int operand) const { return operands_[operand].shape(); }

  [[nodiscard]] const Shape& stated_shape() const {
    const Shape& stated = attributes_.shape;
    if (const std::string_view fault = fault_of(stated); !fault.empty()) need(false, fault);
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
    need(op_ == Op::input || buffer.address != nullptr || std::ssize(attributes_.values) == count,
         "the values do not fill it");
    need(buffer.address == nullptr || buffer.bytes >= count * size_of(attributes_.dtype),
         "the buffer is too small");
    need(attributes_.axis < std::ssize(attributes_.shape), "there is no such axis");
    return attributes_.shape;
  }

  [[nodiscard]] Shape view() const {
    const Shape& from = shape(0);
    if (op_ == Op::transpose) return transpose();
    if (op_ == Op::strided) return strided();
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

  [[nodiscard]] Shape strided() const {
    const Shape& to = stated_shape();
    need(attributes_.strides.size() == to.size(), "each axis needs a stride");
    Index room = operands_[0].size() - 1 - attributes_.start;
    need(attributes_.start >= 0 && room >= 0 && element_count(to) > 0, "it is out of range");
    for (std::size_t axis = 0; axis < to.size(); ++axis) {
      const Index stride = attributes_.strides[axis];
      need(stride == 0 || (stride > 0 && to[axis] - 1 <= room / stride), "it is out of range");
      room -= (to[axis] - 1) * stride;
    }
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

DType result_dtype(Op op, const Tensors& operands, const Attributes& attributes) {
  const Kind kind = primitive(op).kind;
  const bool stated = operands.empty() || op == Op::complex || kind == Kind::convert ||
                      (kind >= Kind::host && kind <= Kind::result);
  if (op == Op::argsort) return DType::i64;
  if (kind == Kind::sparse) return operands[2].dtype();
  return stated ? attributes.dtype : operands[0].dtype();
}

}  // namespace samebits::detail
