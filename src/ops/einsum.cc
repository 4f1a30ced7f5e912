// NumPy's einsum, as products of two operands at a time.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "ops/ops.h"

namespace samebits {

using namespace detail;

namespace {

// One for each axis. Those that an ellipsis covers are numbered from the last, below any letter.
using Labels = std::string;

bool is_label_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool has_label(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <class Test>
Labels labels_where(Labels labels, const Test& test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

// The subscripts of one operand, or of the result.
struct Written {
  explicit Written(std::string text) : letters(std::move(text)), ellipsis(letters.find("...")) {
    if (ellipsis != Labels::npos) letters.erase(ellipsis, 3);
    demand(std::ranges::all_of(letters, is_label_letter),
           "subscripts are letters and at most one ellipsis, as in \"...ij,jk->...ik\"");
  }

  [[nodiscard]] Labels covering(Index count) const {
    demand(count == 0 || (count > 0 && ellipsis != Labels::npos),
           fmt::format("the subscripts \"{}\" are not one for each axis", letters));
    Labels labels = letters;
    for (Index i = 0; i < count; ++i) labels.insert(ellipsis, 1, static_cast<char>(i));
    return labels;
  }

  Labels letters;
  std::size_t ellipsis;
};

struct Labelled {
  Tensor tensor;
  Labels labels;

  [[nodiscard]] Shape extents(const Labels& some) const {
    Shape shape;
    for (const char label : some) shape.push_back(tensor.shape()[labels.find(label)]);
    return shape;
  }

  [[nodiscard]] Tensor in_order(const Labels& order) const {
    std::vector<int> axes;
    for (const char label : order) axes.push_back(static_cast<int>(labels.find(label)));
    return order == labels ? tensor : transpose(tensor, axes);
  }

  // With one axis for each group of labels.
  [[nodiscard]] Tensor grouped(const std::vector<Labels>& groups) const {
    Labels order;
    Shape shape;
    for (const Labels& group : groups) {
      order += group;
      shape.push_back(element_count(extents(group)));
    }
    return reshape(in_order(order), shape);
  }
};

// Takes the diagonal of any two axes that have one label.
Labelled without_repeats(Labelled x) {
  for (int first = 0; first < x.tensor.rank();) {
    const char label = x.labels[first];
    const auto second = static_cast<int>(x.labels.rfind(label));
    if (second == first) {
      ++first;
      continue;
    }
    const Index extent = x.tensor.shape()[first];
    demand(extent == x.tensor.shape()[second],
           fmt::format("the axes named {} in one operand differ", label));
    std::vector<int> axes = checked_axes({}, x.tensor.rank());
    std::rotate(axes.begin() + first + 1, axes.begin() + second, axes.begin() + second + 1);
    Shape shape = x.tensor.shape();
    shape.erase(shape.begin() + second);
    shape[first] = extent * extent;
    const Tensor joined = reshape(transpose(x.tensor, axes), shape);
    std::vector<Index> diagonal(extent);
    for (Index i = 0; i < extent; ++i) diagonal[i] = i * (extent + 1);
    x = {gather(joined, index_vector(diagonal), first, 0), x.labels.erase(second, 1)};
  }
  return x;
}

class Contraction {
 public:
  Contraction(std::string text, const Tensors& tensors) {
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow);
    demand(std::ranges::count(inputs, ',') + 1 == std::ssize(tensors),
           "there must be one list of subscripts for each operand");
    Index covered = 0;
    for (std::size_t start = 0; const Tensor& tensor : tensors) {
      demand(tensor.dtype() == tensors[0].dtype(), kSameDType);
      const std::size_t end = inputs.find(',', start);
      const Written written(inputs.substr(start, end - start));
      const Index count = tensor.rank() - std::ssize(written.letters);
      covered = std::max(covered, count);
      operands_.push_back(without_repeats({tensor, written.covering(count)}));
      start = end + 1;
    }
    output_ = Written(arrow == Labels::npos ? implied_output(inputs) : text.substr(arrow + 2))
                  .covering(covered);
    find_extents();
    for (const char label : output_) {
      demand(extents_.contains(label) && std::ranges::count(output_, label) == 1,
             fmt::format("the result's subscript {} must be an operand's, and come once", label));
    }
  }

  Tensor result() {
    for (Labelled& operand : operands_) drop_broadcast_axes(operand);
    for (std::size_t i = 0; i < operands_.size(); ++i) sum_own_axes(i);
    while (operands_.size() > 1) {
      const auto [i, j] = cheapest_pair();
      operands_[i] = product(operands_[i], operands_[j], needed_without(i, j));
      operands_.erase(operands_.begin() + static_cast<Index>(j));
    }
    return operands_[0].in_order(output_);
  }

 private:
  // The letters that are written once, in the order of ASCII.
  static std::string implied_output(const std::string& inputs) {
    Labels once = labels_where(
        inputs, [&](char c) { return is_label_letter(c) && std::ranges::count(inputs, c) == 1; });
    std::ranges::sort(once);
    return "..." + once;
  }

  void find_extents() {
    for (const auto& [tensor, labels] : operands_) {
      for (std::size_t axis = 0; axis < labels.size(); ++axis) {
        const char label = labels[axis];
        const Index own = tensor.shape()[axis];
        Index& extent = extents_.try_emplace(label, 1).first->second;
        demand(own == 1 || extent == 1 || own == extent,
               fmt::format("the axes named {} have the extents {} and {}",
                           is_label_letter(label) ? Labels(1, label) : "...", extent, own));
        if (own != 1) extent = own;
      }
    }
  }

  void drop_broadcast_axes(Labelled& x) const {
    const Labels kept = labels_where(
        x.labels, [&](char label) { return x.extents({label})[0] == extents_.at(label); });
    x = {reshape(x.tensor, x.extents(kept)), kept};
  }

  // The labels of the result and of all the other operands.
  [[nodiscard]] Labels needed_without(std::size_t i, std::size_t j) const {
    Labels needed = output_;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (k != i && k != j) needed += operands_[k].labels;
    }
    return needed;
  }

  void sum_own_axes(std::size_t i) {
    Labelled& x = operands_[i];
    const Labels needed = needed_without(i, i);
    std::vector<int> axes;
    for (int axis = 0; axis < x.tensor.rank(); ++axis) {
      if (!has_label(needed, x.labels[axis])) axes.push_back(axis);
    }
    if (axes.empty()) return;
    x = {sum(x.tensor, axes),
         labels_where(x.labels, [&](char label) { return has_label(needed, label); })};
  }

  // As a float, which does not overflow.
  [[nodiscard]] double size_with(const Labels& labels) const {
    double size = 1;
    for (const auto& [label, extent] : extents_)
      size *= has_label(labels, label) ? static_cast<double>(extent) : 1;
    return size;
  }

  // Greedy: of the pairs that share a label, the first whose product frees the most memory, and
  // then takes the fewest multiplications.
  [[nodiscard]] std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<std::size_t, std::size_t> best = {0, 1};
    std::tuple least = {true, kInfinity, kInfinity};
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      for (std::size_t j = i + 1; j < operands_.size(); ++j) {
        const Labels& a = operands_[i].labels;
        const Labels& b = operands_[j].labels;
        const Labels needed = needed_without(i, j);
        const Labels kept = labels_where(a + b, [&](char c) { return has_label(needed, c); });
        const std::tuple cost = {a.find_first_of(b) == Labels::npos,
                                 size_with(kept) - size_with(a) - size_with(b), size_with(a + b)};
        if (cost < least) {
          least = cost;
          best = {i, j};
        }
      }
    }
    return best;
  }

  [[nodiscard]] Labelled product(const Labelled& a, const Labelled& b, const Labels& needed) const {
    const Labels shared = labels_where(a.labels, [&](char c) { return has_label(b.labels, c); });
    const Labels batch = labels_where(shared, [&](char c) { return has_label(needed, c); });
    const Labels inner = labels_where(shared, [&](char c) { return !has_label(needed, c); });
    const Labels rows = labels_where(a.labels, [&](char c) { return !has_label(shared, c); });
    const Labels columns = labels_where(b.labels, [&](char c) { return !has_label(shared, c); });
    const Labels labels = batch + rows + columns;
    Shape shape;
    for (const char label : labels) shape.push_back(extents_.at(label));
    const auto shaped = [&](const Tensor& t) { return Labelled{reshape(t, shape), labels}; };

    if (inner.empty())
      return shaped(a.grouped({batch, rows, {}}) * b.grouped({batch, {}, columns}));
    if (labels == batch || !is_float(a.tensor.dtype())) {  // Integers have no matrix product.
      const Tensor left = a.grouped({batch, rows, {}, inner});
      const Tensor right = b.grouped({batch, {}, columns, inner});
      Shape both = left.shape();
      both[2] = right.shape()[2];
      return shaped(dot_along(broadcast_to(left, both), broadcast_to(right, both), 3));
    }
    if (batch.empty()) return shaped(matmul(a.grouped({rows, inner}), b.grouped({inner, columns})));
    return shaped(matmul(a.grouped({batch, rows, inner}), b.grouped({batch, inner, columns})));
  }

  std::vector<Labelled> operands_;
  Labels output_;
  std::map<char, Index> extents_;
};

}  // namespace

Tensor einsum(std::string_view subscripts, const Tensors& operands) {
  return operation("einsum", operands,
                   [&] { return Contraction(std::string(subscripts), operands).result(); });
}

}  // namespace samebits
