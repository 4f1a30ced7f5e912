#include "core/error.h"
#include "passes/passes.h"

namespace samebits::detail {
namespace {

void verify_stages(const Plan& plan, const Value& value, After pass) {
  ensure(value.rows == plan.stages.at(value.stage).rows, "a value has the rows of its stage");
  for (int k = 0; k < std::ssize(value.operands); ++k) {
    const Value& base = plan.base_of(value, k);
    ensure(base.kind() != Kind::annotation, "annotations are gone");
    ensure(base.stage <= value.stage, "operands are computed first");
    ensure(pass == After::tiling || base.stage < value.stage || base.group == value.group ||
               plan.values[base.group].position < plan.values[value.group].position,
           "instructions follow those whose results they read");
    ensure(!base.streamed || base.stage == value.stage, "a tile is read in its own stage");
    ensure(base.stage < value.stage || !value.tiled() || plan.reads_by_row(value, k),
           "a pass reads its own results only row by row");
  }
}

void verify_group(const Plan& plan, int index) {
  if (plan.is_root(index)) return;
  const Value& value = plan.values[index];
  const Value& root = plan.values[value.group];
  ensure(plan.is_root(value.group) && root.kind() == Kind::map && root.stage == value.stage &&
             root.tensor.shape() == value.tensor.shape(),
         "a fused value shares its root's loop");
  for (const int reader : value.readers) {
    ensure(value.kept || plan.values[reader].group == value.group,
           "a value without memory is read only in its group");
  }
}

void verify_place(const Plan& plan, const Value& value) {
  const Value& base = plan.values[value.base];
  if (!plan.is_written(value.base) || value.space == Space::argument || value.tensor.size() == 0)
    return;
  Index last = 0;
  for (int axis = 0; axis < value.tensor.rank(); ++axis) {
    const bool cut = base.streamed && axis == value.row_axis;
    const Index extent = cut ? plan.stages[base.stage].tile : value.tensor.shape()[axis];
    last += (extent - 1) * value.stride[axis];
  }
  const Index room = base.streamed ? plan.stages[base.stage].tile_bytes : plan.arena_bytes;
  ensure(value.offset + ((last + 1) * size_of(value.tensor.dtype())) <= room,
         "a value lies inside its space");
}

}  // namespace

void verify(const Plan& plan, After pass) {
  for (int index = 0; index < std::ssize(plan.values); ++index) {
    const Value& value = plan.values[index];
    if (pass == After::memory) {
      verify_place(plan, value);
    } else if (value.computed()) {
      verify_stages(plan, value, pass);
      verify_group(plan, index);
    }
  }
}

}  // namespace samebits::detail
