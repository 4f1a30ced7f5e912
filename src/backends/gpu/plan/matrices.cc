// Factors and solves. A crew of threads has each small matrix. A large one goes by panels, and
// products over the whole device take each panel's terms out of the rest.
#include <utility>

#include "backends/factors/orthogonal.h"
#include "backends/gpu/plan/cuts.h"
#include "backends/host/factors/algebra.h"
#include "ops/factorisations.h"

namespace samebits::detail::gpu {
namespace {

// Part of each matrix of a batch.
struct Block {
  Window window;
  Index rows, columns;

  [[nodiscard]] Block part(Index i, Index j, Index height, Index width) const {
    Block own{window, height, width};
    own.window.offset += (i * window.stride[1]) + (j * window.stride[0]);
    return own;
  }
  [[nodiscard]] Block from(Index i, Index j) const { return part(i, j, rows - i, columns - j); }
  [[nodiscard]] Block band(Index i, Index height) const { return part(i, 0, height, columns); }
  [[nodiscard]] Block transposed() const {
    Block own{window, columns, rows};
    std::swap(own.window.stride[0], own.window.stride[1]);
    return own;
  }
  /// With its rows in reverse.
  [[nodiscard]] Block flipped() const {
    Block own = part(rows - 1, 0, rows, columns);
    own.window.stride[1] = -window.stride[1];
    return own;
  }
};

class MatrixJobs {
 public:
  MatrixJobs(JobList& list, const Nest& nest)
      : list_(list),
        job_(nest.job),
        windows_(nest.windows),
        rows_(job_.extent[1]),
        columns_(job_.extent[0]),
        batch_(job_.extent[2]),
        item_(size_of(job_.dtype)) {}

  void cholesky() const {
    constexpr Index kPanel = 64;
    const Block u = operand(0, rows_);
    if (rows_ <= kPanel)
      return by_crews(Routine::cholesky, over(u, {operand(1, rows_)}), rows_, batch_);
    copy(u, operand(1, rows_));
    for (Index first = 0; first < rows_; first += kPanel) {
      const Index size = std::min(kPanel, rows_ - first), done = first + size;
      const Block corner = u.part(first, first, size, size);
      by_crews(Routine::cholesky, over(corner, {corner}), size, batch_);
      if (done == rows_) break;
      const Block beside = u.part(first, done, size, rows_ - done);
      substitute(beside, corner.transposed(), beside, false);
      subtract_product(u.from(done, done), beside.transposed(), beside);
    }
    add_elements(list_, Routine::clear_lower, over(u, {}));
  }

  void solve_triangle(Index sides, bool unit_diagonal) const {
    Block x = operand(0, sides), a = operand(1, rows_), b = operand(2, sides);
    if (job_.upper) {
      a = a.flipped().transposed().flipped().transposed();
      x = x.flipped();
      b = b.flipped();
    }
    const Index panel = sides * batch_ <= list_.busy_groups() ? kGroupSize : kGroupSize / 4;
    if (rows_ <= panel) return substitute(x, a, b, unit_diagonal);
    copy(x, b);
    for (Index first = 0; first < rows_; first += panel) {
      const Index size = std::min(panel, rows_ - first), done = first + size;
      const Block solved = x.band(first, size);
      substitute(solved, a.part(first, first, size, size), solved, unit_diagonal);
      subtract_product(x.from(done, 0), a.part(done, first, rows_ - done, size), solved);
    }
  }

  void solve() const {
    const Block both = take_by_columns(rows_ + columns_);
    copy(both.part(0, 0, rows_, rows_), operand(1, rows_));
    copy(both.from(0, rows_), operand(2, columns_));
    eliminate(both, 0);
    list_.append(Routine::substitute_back, over(operand(0, columns_), {both}),
                 blocks(columns_ * batch_, kGroupBits));
  }

  void lu() const {
    const Block packed = take_by_columns(columns_ + 2);
    const Block factors = packed.part(0, 0, rows_, columns_);
    copy(factors, operand(1, columns_));
    eliminate(factors, 1);
    copy(dense_result(rows_, packed.columns), packed);
  }

  // Matrices take different ways through the code, so each has a warp of its own if there are few.
  void factor() const {
    constexpr Index kMostScratch = Index{256} << 20;
    const auto vectors = static_cast<Index>(job_.number);
    Scratch counted;
    with_type(job_.dtype, [&]<class T>(T) {
      with_orthogonal_factoriser<T>(job_.op, counted, rows_, columns_, vectors, [](const auto&) {});
    });
    const auto [rows, columns] = packed_extents(job_.op, rows_, columns_, vectors);
    Nest nest = over(operand(1, columns_), {operand(1, columns_)});
    nest.windows[0] = windows_[0];
    nest.job.terms = rows;
    nest.job.limit = columns;
    const Index crews = nest.job.spans =
        std::clamp<Index>(kMostScratch / counted.bytes(), 1, batch_);
    nest.windows.push_back(
        list_.take_scratch(job_.dtype, counted.bytes(), extents(1, 1, 1), crews));
    const Index size = std::clamp<Index>(list_.units() * kGroupSize / crews, 1, kLanes);
    by_crews(Routine::factor, std::move(nest), floor_of_two(size), crews);
  }

 private:
  static PerAxis extents(Index columns, Index rows, Index batch) {
    PerAxis all;
    all.fill(1);
    all[0] = columns;
    all[1] = rows;
    all[2] = batch;
    return all;
  }

  [[nodiscard]] Block operand(int number, Index columns) const {
    return {windows_[number], rows_, columns};
  }

  [[nodiscard]] Block dense_result(Index rows, Index columns) const {
    Block result{windows_[0], rows, columns};
    result.window.stride = {item_, columns * item_, rows * columns * item_};
    return result;
  }

  // Elimination works down the columns.
  [[nodiscard]] Block take_by_columns(Index columns) const {
    return Block{list_.take_scratch(job_.dtype, item_, extents(rows_, columns, batch_)), columns,
                 rows_}
        .transposed();
  }

  [[nodiscard]] Nest over(const Block& result, std::initializer_list<Block> operands) const {
    Nest nest{job_, {result.window}};
    for (const Block& each : operands) nest.windows.push_back(each.window);
    nest.job.extent = extents(result.columns, result.rows, batch_);
    nest.job.results = result.columns * result.rows * batch_;
    return nest;
  }

  // At least `size` threads for each of `count` crews, if a group has as many.
  void by_crews(Routine routine, Nest nest, Index size, Index count) const {
    const int bits = nest.job.width_bits = std::min(bits_above(size), kGroupBits);
    list_.append(routine, std::move(nest), blocks(count << bits, kGroupBits),
                 Index{kGroupSize} * kVectorBytes);
  }

  void copy(const Block& to, const Block& from) const {
    Nest nest = over(to, {from});
    if (std::abs(to.window.stride[1]) == item_) nest.swap_axes(0, 1);
    add_map(list_, std::move(nest), 1, std::array{Step{Op::copy, 0, {1, 1, 1}}});
  }

  void substitute(const Block& x, const Block& a, const Block& b, bool unit_diagonal) const {
    Nest nest = over(x, {a, b});
    nest.job.number = unit_diagonal ? 1 : 0;
    by_crews(Routine::substitute, std::move(nest), x.rows, x.columns * batch_);
  }

  void subtract_product(const Block& c, Block a, Block b) const {
    if (c.rows == 0) return;
    a.window.term_stride = std::exchange(a.window.stride[0], 0);
    b.window.term_stride = std::exchange(b.window.stride[1], 0);
    Nest nest = over(c, {a, b});
    nest.job.subtracts = true;
    nest.job.terms = a.columns;
    nest.job.leaf = leaf_of_at_least(a.columns);
    add_product(list_, std::move(nest));
  }

  // Swaps take in so many `further` columns.
  void eliminate(const Block& m, Index further) const {
    constexpr Index kPanel = 16, kSmall = 48;
    const Index steps = std::min(m.rows, m.columns);
    const Index panel = std::max(m.rows, m.columns) <= kSmall ? steps : kPanel;
    for (Index first = 0; first < steps; first += panel) {
      const Index size = std::min(panel, steps - first), done = first + size;
      Nest nest = over(m.part(0, 0, m.rows, m.columns + further), {});
      nest.job.first = first;
      nest.job.terms = size;
      const Index limit = nest.job.limit = m.columns <= kSmall && panel == steps ? m.columns : done;
      by_crews(Routine::eliminate, std::move(nest), m.rows, batch_);
      if (limit == m.columns) continue;
      const Block beside = m.part(first, done, size, m.columns - done);
      substitute(beside, m.part(first, first, size, size), beside, true);
      subtract_product(m.from(done, done), m.part(done, first, m.rows - done, size), beside);
    }
  }

  JobList& list_;
  Job job_;
  std::vector<Window> windows_;
  Index rows_, columns_, batch_, item_;
};

}  // namespace

void add_matrix_work(JobList& list, const Nest& nest) {
  const MatrixJobs jobs(list, nest);
  switch (nest.job.op) {
    case Op::cholesky:
      return jobs.cholesky();
    case Op::substitute:
      return jobs.solve_triangle(1, false);
    case Op::solve_triangular:
      return jobs.solve_triangle(nest.job.extent[0], nest.job.number != 0);
    case Op::solve:
      return jobs.solve();
    case Op::lu:
      return jobs.lu();
    default:
      return jobs.factor();
  }
}

}  // namespace samebits::detail::gpu
