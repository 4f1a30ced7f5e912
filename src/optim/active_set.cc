#include "optim/active_set.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/interruption.h"

namespace samebits::detail {
namespace {

// A slope is taken for rounding below this share of the terms that it is the sum of.
constexpr double kRounding = 0x1p-46;

void add_multiple(double factor, const std::vector<double>& from, std::vector<double>& to) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

// The rows are Q'[A, r], where r is the residual at x. The columns of the free variables, in the
// order of `free_`, are an upper triangle.
class ActiveSet {
 public:
  explicit ActiveSet(RestrictedSquares problem)
      : rows_(std::move(problem.rows)),
        x_(std::move(problem.start)),
        restrictions_(std::move(problem.restrictions)),
        size_(std::ssize(x_)),
        lengths_(size_),
        side_(size_),
        is_barred_(size_) {
    for (const std::vector<double>& row : rows_) {
      for (Index j = 0; j < size_; ++j) lengths_[j] += row[j] * row[j];
    }
    for (double& length : lengths_) length = std::sqrt(length);
  }

  RestrictedMinimum solve() {
    for (Index j = 0; j < size_; ++j) {
      if (!restrictions_[j].holds(x_[j])) release(j, x_[j]);
    }
    // Each release gains something, so the limit is met only if rounding makes a cycle.
    for (Index left = 100 + (10 * size_); left > 0; --left) {
      while (!step()) stop_if_interrupted();
      const std::optional<std::pair<Index, double>> next = steepest_held();
      if (!next) break;
      const auto [j, slope] = *next;
      is_barred_[j] = true;
      release(j, x_[j] != 0 ? x_[j] : -slope);
    }
    return {x_, decrease_};
  }

 private:
  // By a Householder reflection. It skips the rows that are 0 there, as most of a diagonal's are.
  void release(Index j, double side) {
    stop_if_interrupted();
    const auto top = std::ssize(free_);
    Index largest = top;
    double squares = 0;
    for (Index i = top; i < std::ssize(rows_); ++i) {
      squares += rows_[i][j] * rows_[i][j];
      if (std::abs(rows_[i][j]) > std::abs(rows_[largest][j])) largest = i;
    }
    if (squares == 0) return;
    std::swap(rows_[top], rows_[largest]);  // Small rows then keep their digits.
    const double pivot = -std::copysign(std::sqrt(squares), rows_[top][j]);
    const double head = rows_[top][j] - pivot;
    std::vector<double> sums = rows_[top];
    for (Index i = top + 1; i < std::ssize(rows_); ++i) {
      if (rows_[i][j] != 0) add_multiple(rows_[i][j] / head, rows_[i], sums);
    }
    add_multiple(head / pivot, sums, rows_[top]);
    rows_[top][j] = pivot;
    for (Index i = top + 1; i < std::ssize(rows_); ++i) {
      if (rows_[i][j] != 0) add_multiple(rows_[i][j] / pivot, sums, rows_[i]);
      rows_[i][j] = 0;
    }
    free_.push_back(j);
    side_[j] = side < 0 ? -1 : 1;
  }

  // By Givens rotations.
  void hold(Index place) {
    side_[free_[place]] = 0;
    free_.erase(free_.begin() + place);
    for (Index i = place; i < std::ssize(free_); ++i) {
      std::vector<double>&upper = rows_[i], &lower = rows_[i + 1];
      const Index j = free_[i];
      const double length = std::sqrt((upper[j] * upper[j]) + (lower[j] * lower[j]));
      const double cosine = upper[j] / length, sine = lower[j] / length;
      for (Index k = 0; k <= size_; ++k) {
        const double above = upper[k];
        upper[k] = (cosine * above) + (sine * lower[k]);
        lower[k] = (cosine * lower[k]) - (sine * above);
      }
      lower[j] = 0;
    }
  }

  // The triangle times the step to the free variables' minimum.
  [[nodiscard]] std::vector<double> rotated_step() const {
    const auto count = std::ssize(free_);
    std::vector<double> pull(count);
    for (Index i = 0; i < count; ++i) pull[i] = restrictions_[free_[i]].l1 * side_[free_[i]];
    for (Index i = 0; i < count; ++i) {
      const double share = pull[i] / rows_[i][free_[i]];
      for (Index k = i + 1; k < count; ++k) pull[k] -= share * rows_[i][free_[k]];
      pull[i] = rows_[i][size_] - share;
    }
    return pull;
  }

  [[nodiscard]] double wall_of(Index j, double way) const {
    const bool crosses = restrictions_[j].l1 > 0 && x_[j] == 0 && way * side_[j] < 0;
    return crosses ? 0 : restrictions_[j].wall(x_[j], way);
  }

  // Moves towards that minimum. Says whether it got there, and did not meet a wall.
  bool step() {
    const auto count = std::ssize(free_);
    const std::vector<double> rotated = rotated_step();
    std::vector<double> way = rotated;
    double share = 1;
    Index stopped = -1;
    for (Index i = count - 1; i >= 0; --i) {
      for (Index k = i + 1; k < count; ++k) way[i] -= rows_[i][free_[k]] * way[k];
      way[i] /= rows_[i][free_[i]];
      const double room = (wall_of(free_[i], way[i]) - x_[free_[i]]) / way[i];
      if (way[i] == 0 || !(room < share)) continue;
      share = room;
      stopped = i;
    }
    for (Index i = 0; i < count; ++i) {
      const Index j = free_[i];
      const double wall = wall_of(j, way[i]), moved = x_[j] + (share * way[i]);
      x_[j] = i == stopped ? wall : (way[i] < 0 ? std::max(moved, wall) : std::min(moved, wall));
      rows_[i][size_] -= share * rotated[i];
      decrease_ += share * (1 - (share / 2)) * rotated[i] * rotated[i];
    }
    if (stopped >= 0) hold(stopped);
    if (stopped >= 0 && share > 0) is_barred_.assign(size_, false);
    return stopped < 0;
  }

  // The held variable that would gain most by moving, and its slope.
  [[nodiscard]] std::optional<std::pair<Index, double>> steepest_held() const {
    std::vector<double> slopes(size_), sizes(size_);
    for (const std::vector<double>& row : rows_) {
      for (Index j = 0; j < size_ && row[size_] != 0; ++j) {
        slopes[j] -= row[j] * row[size_];
        sizes[j] += std::abs(row[j] * row[size_]);
      }
    }
    std::optional<std::pair<Index, double>> best;
    double most = 0;
    for (Index j = 0; j < size_; ++j) {
      if (side_[j] != 0 || is_barred_[j]) continue;
      const double slope = restrictions_[j].steepest(x_[j], slopes[j]);
      if (std::abs(slope) <= kRounding * sizes[j] || std::abs(slope) / lengths_[j] <= most)
        continue;
      most = std::abs(slope) / lengths_[j];
      best = {j, slope};
    }
    return best;
  }

  std::vector<std::vector<double>> rows_;
  std::vector<double> x_;
  std::vector<Restriction> restrictions_;
  Index size_;
  std::vector<double> lengths_;  // Of the columns.
  std::vector<double> side_;     // Of zero, for a free variable, and 0 for a held one.
  std::vector<bool> is_barred_;  // Released already, since a move last ended at a wall.
  std::vector<Index> free_;
  double decrease_ = 0;
};

}  // namespace

double Restriction::steepest(double x, double slope) const {
  const double right = slope + (x < 0 ? -l1 : l1), left = slope + (x > 0 ? l1 : -l1);
  if (right < 0 && x < upper) return right;
  return (left > 0 && x > lower) || std::isnan(left) ? left : 0;
}

double Restriction::wall(double x, double way) const {
  if (way < 0) return l1 > 0 && x > 0 ? std::max(lower, 0.0) : lower;
  return l1 > 0 && x < 0 ? std::min(upper, 0.0) : upper;
}

RestrictedMinimum solve_by_active_set(RestrictedSquares problem) {
  return ActiveSet(std::move(problem)).solve();
}

}  // namespace samebits::detail
