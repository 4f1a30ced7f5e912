#include "optim/constraints.h"

#include <cmath>

#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor or_else(const Tensor& given, VectorSpace space, double otherwise) {
  return given ? space.copy_of(given) : full({1}, otherwise, space.dtype);
}

struct Walls {
  Walls(VectorSpace space, const Constraints::Terms& terms)
      : lower(or_else(terms.lower, space, -kInfinity)),
        upper(or_else(terms.upper, space, kInfinity)),
        l1(or_else(terms.l1, space, 0)) {}

  [[nodiscard]] Tensor steepest(const Tensor& x, const Tensor& g) const {
    const Tensor right = g + where(less(x, 0.0), -l1, l1);
    const Tensor left = g + where(less(0.0, x), l1, -l1);
    return where(less(right, 0.0) * less(x, upper), right,
                 where(less(0.0, left) * less(lower, x), left, 0.0));
  }

  // The steepest subgradient, the free variables, and the two corners of the box.
  [[nodiscard]] Tensors box(const Tensor& x, const Tensor& g) const {
    const Tensor p = steepest(x, g);
    const Tensor kinked = less(0.0, l1);
    const Tensor inside = less(lower, x) * less(x, upper) * (1.0 - (kinked * equal(x, 0.0)));
    const Tensor free = where(p, 1.0, inside);
    const Tensor side = where(x, x, -p) * kinked;
    return {p, free, where(free, where(less(0.0, side), maximum(lower, 0.0), lower), x),
            where(free, where(less(side, 0.0), minimum(upper, 0.0), upper), x)};
  }

  Tensor lower, upper, l1;
};

}  // namespace

Constraints::Constraints(VectorSpace space, const Terms& terms)
    : steepest_(space.zeros()),
      free_(space.zeros()),
      low_(space.zeros()),
      high_(space.zeros()),
      stops_(space.zeros()),
      untrimmed_(space.zeros()),
      step_(space.dtype, 1),
      path_(space.dtype, 3),
      reading_(space.dtype, 4) {
  const Walls walls(space, terms);
  const Tensor x = space.argument();
  const Tensor d = space.argument();
  const Tensor y = space.argument();
  const Tensor g = space.argument();
  const Tensor& p = steepest_.tensor;
  const auto wall_of = [&](const Tensor& way) {
    return where(less(way, 0.0), low_.tensor, high_.tensor);
  };
  confine_ = compile_step({x}, {clip(x, walls.lower, walls.upper)});
  stand_at_ = compile_step({x, g}, walls.box(x, g));

  const Tensor room = wall_of(d) - x;
  const Tensor trimmed = where(room, d, 0.0);
  const Tensor stops = where(trimmed, room / d, kInfinity);
  trim_ = compile_step(
      {x, d},
      {trimmed, stops,
       concatenate({dot_along(p, trimmed, 0), min_along(stops, 0), largest(d - trimmed)}, 0)});

  pin_ = compile_step({y, d}, {where(untrimmed_.tensor - d, 0.0, y)});

  const Tensor going = less(step_.tensor, stops_.tensor);
  const Tensor along = clip(fma(step_.tensor, d, x), low_.tensor, high_.tensor);
  move_ = compile_step({x, d}, {where(going, along, wall_of(d)) + 0.0});

  const Tensor slopes =
      where(going * d, g + where(less(0.0, high_.tensor), walls.l1, -walls.l1), 0.0);
  const Tensors figures = {dot_along(walls.l1, abs(y), 0), dot_along(slopes, d, 0),
                           dot_along(p, y - x, 0),
                           largest(if_nan(g + (y - y), kInfinity, walls.steepest(y, g)))};
  read_ = compile_step({x, d, y, g}, {concatenate(figures, 0)});
}

void Constraints::confine(Region x) { confine_({x, x}); }

void Constraints::stand_at(const Iterate& at) {
  stand_at_({at.x, at.gradient, steepest_, free_, low_, high_});
}

Constraints::Path Constraints::trim(Region x, Region direction) {
  copy_bytes(direction, untrimmed_);
  trim_({x, untrimmed_, direction, stops_, path_});
  return {path_.read()[0], path_.values[1], path_.values[2] > 0};
}

void Constraints::pin(Region direction) {
  for (const Region vector : {steepest_.memory, free_.memory}) pin_({vector, direction, vector});
}

void Constraints::move(Region x, Region direction, double step, Region to) {
  step_.write(step);
  move_({x, direction, to});
}

Constraints::Reading Constraints::read(Region x, Region direction, const Iterate& trial) {
  read_({x, direction, trial.x, trial.gradient, reading_});
  const std::vector<double>& figures = reading_.read();
  return {figures[0], figures[1], figures[2], std::isfinite(figures[3])};
}

void Constraints::transfer(Snapshot& snapshot) {
  snapshot.fields("constraints.step", step_.values[0]);
  step_.write();
  snapshot.tensor("constraints.steepest", steepest_.tensor);
  snapshot.tensor("constraints.free", free_.tensor);
  snapshot.tensor("constraints.low", low_.tensor);
  snapshot.tensor("constraints.high", high_.tensor);
  snapshot.tensor("constraints.stops", stops_.tensor);
}

}  // namespace samebits::detail
