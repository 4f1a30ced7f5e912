#include "optim/compact_form.h"

#include <algorithm>
#include <cstring>

namespace samebits::detail {
namespace {

// Two numbers at a time, which every processor can do.
using Two = double __attribute__((vector_size(2 * sizeof(double))));

// Lines are padded to a multiple of this, so that their sums stay in registers.
constexpr Index kBlock = 10;

// result = the sum of factors[i * step] * lines[i], over `count` lines of `width`.
void combine(const double* lines, Index count, Index width, const double* factors, Index step,
             double* result) {
  for (Index first = 0; first < width; first += kBlock) {
    std::array<Two, kBlock / 2> sums{};
    const double* next = lines + first;
    for (Index i = 0; i < count; ++i, next += width) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < sums.size(); ++j) {
        Two terms;
        std::memcpy(&terms, next + (2 * j), sizeof terms);
        sums[j] += factors[i * step] * terms;
      }
    }
    std::memcpy(result + first, sums.data(), sizeof sums);
  }
}

}  // namespace

CompactForm::CompactForm(int capacity)
    : capacity_(capacity),
      width_(round_up(capacity, kBlock)),
      rows_(capacity_ * width_),
      columns_(rows_.size()),
      gram_(rows_.size()),
      curvature_(capacity),
      q_(width_),
      work_(width_),
      p_(width_) {}

void CompactForm::clear() {
  for (auto* values : {&rows_, &columns_, &gram_, &curvature_}) std::ranges::fill(*values, 0.0);
  next_ = count_ = 0;
}

// Without its first row and column, the inverse of a triangle is the inverse of what remains.
int CompactForm::make_room() {
  if (holds(next_)) --count_;
  for (Index i = 0; i < capacity_; ++i) {
    rows_[(next_ * width_) + i] = columns_[(i * width_) + next_] = 0;
  }
  curvature_[next_] = 0;
  return next_;
}

void CompactForm::add(std::span<const double> products) {
  const Index slot = next_;
  const double reciprocal = 1 / products[2 * slot];
  combine(columns_.data(), capacity_, width_, products.data(), 2, work_.data());
  work_[slot] = -1;
  for (Index i = 0; i < capacity_; ++i) {
    rows_[(i * width_) + slot] = columns_[(slot * width_) + i] = -reciprocal * work_[i];
    gram_[(i * width_) + slot] = gram_[(slot * width_) + i] = products[(2 * i) + 1];
  }
  curvature_[slot] = products[2 * slot];
  next_ = next_ + 1 == capacity_ ? 0 : next_ + 1;
  ++count_;
}

void CompactForm::set_gram(std::span<const double> gram) {
  for (Index i = 0; i < capacity_; ++i) {
    std::ranges::copy(gram.subspan(i * capacity_, capacity_), &gram_[i * width_]);
  }
}

// With D the diagonal of R and c the scale:
//   q = R^-1 S'g,   p = R^-T ((D + c Y'U) q - c U'g),   -Hg = c U q - S p - c Mg.
void CompactForm::solve(std::span<const double> products, double scale, std::span<double> weights) {
  combine(columns_.data(), capacity_, width_, products.data(), 2, q_.data());
  combine(gram_.data(), capacity_, width_, q_.data(), 1, work_.data());
  for (Index i = 0; i < capacity_; ++i) {
    work_[i] = (curvature_[i] * q_[i]) + (scale * (work_[i] - products[(2 * i) + 1]));
  }
  combine(rows_.data(), capacity_, width_, work_.data(), 1, p_.data());
  for (Index i = 0; i < capacity_; ++i) {
    weights[2 * i] = -p_[i];
    weights[(2 * i) + 1] = scale * q_[i];
  }
}

void CompactForm::transfer(Snapshot& snapshot) {
  snapshot.fields("form.ring", next_, count_);
  Snapshot::expect(next_ >= 0 && next_ < capacity_);
  snapshot.array("form.rows", rows_);
  snapshot.array("form.columns", columns_);
  snapshot.array("form.gram", gram_);
  snapshot.array("form.curvature", curvature_);
}

}  // namespace samebits::detail
