// A value with several readers ends a fused map. Its instruction can still join one of theirs and
// give both results, so that what the two share is read once. One moves to the other's place.
#include <algorithm>
#include <set>

#include "passes/passes.h"

namespace samebits::detail {
namespace {

constexpr Index kFewestElements = 16;  // Fewer are left to scalar code.

// A cache has only so many ways, and a GPU's group only so much shared memory.
constexpr Index kMostArrays = 12, kMostArraysInWaves = 24;

class MapJoiner {
 public:
  explicit MapJoiner(Plan& plan)
      : plan_(plan),
        groups_(plan.values.size()),
        places_(plan.values.size()),
        last_users_(plan.values.size(), -1),
        viewed_(plan.values.size()) {
    for (int i = 0; i < std::ssize(plan.values); ++i) {
      const Value& value = plan.values[i];
      if (value.kind() == Kind::view) viewed_[value.base] = true;
      if (value.computed()) groups_[value.group].push_back(i);
      places_[i] = value.position;
    }
  }

  void run(std::vector<int>& members) {
    last_update_ = -1;
    for (const int member : members) {
      if (!plan_.is_root(member)) continue;
      if (plan_.is_body && updated_value(plan_, member) >= 0) last_update_ = places_[member];
      if (may_join(member)) visit(member);
    }
    std::ranges::sort(members, {}, [&](int member) {
      return std::pair(places_[plan_.values[member].group], member);
    });
    for (int position = 0; const int member : members) plan_.values[member].position = position++;
  }

 private:
  // A copy may turn out to need no instruction.
  [[nodiscard]] bool may_join(int root) const {
    const Tensor& tensor = plan_.values[root].tensor;
    return tensor->kind() == Kind::map && tensor->op != Op::copy && is_float(tensor.dtype()) &&
           tensor.size() >= kFewestElements;
  }

  // The whole arrays that a group reads. One that is broadcast costs little to read again.
  [[nodiscard]] std::set<int> sources_of(int root) const {
    std::set<int> sources;
    for (const int member : groups_[root]) {
      for (const int operand : plan_.values[member].operands) {
        const Value& source = plan_.values[operand];
        if (source.group != root && source.tensor->op != Op::broadcast) sources.insert(operand);
      }
    }
    return sources;
  }

  void visit(int root) {
    const int own = root;
    const std::set<int> sources = sources_of(root);
    for (const int source : sources) {
      for (const int known : {source, last_users_[source]}) {
        const int other = known < 0 ? -1 : plan_.values[known].group;
        if (other >= 0 && other != root && try_to_join(other, root)) root = std::max(root, other);
      }
    }
    for (const int source : sources) last_users_[source] = own;
  }

  bool try_to_join(int first, int second) {
    const Value& a = plan_.values[first];
    const Value& b = plan_.values[second];
    if (!may_join(first) || a.stage != b.stage || a.loop_axis != b.loop_axis ||
        a.tensor.shape() != b.tensor.shape() || a.tensor.dtype() != b.tensor.dtype() ||
        groups_[first].size() + groups_[second].size() > kMostSteps)
      return false;
    if (places_[first] > places_[second]) std::swap(first, second);
    const int ready = last_source_place(second, first);
    const bool rises = ready < places_[first];
    const bool sinks =
        ready < places_[second] && last_update_ < places_[first] && is_unread_before(first, second);
    if (!(rises || sinks) ||
        count_arrays(first, second) > (plan_.in_waves ? kMostArraysInWaves : kMostArrays))
      return false;

    const int root = std::max(first, second), absorbed = std::min(first, second);
    places_[root] = places_[rises ? first : second];
    for (const int member : groups_[absorbed]) plan_.values[member].group = root;
    groups_[root].insert(groups_[root].end(), groups_[absorbed].begin(), groups_[absorbed].end());
    for (const int member : groups_[root])
      plan_.values[member].kept = member != root && is_needed_beyond(member, root, root);
    return true;
  }

  // Apart from `partner`, which it can join only if it reads that element by element.
  [[nodiscard]] int last_source_place(int root, int partner) const {
    int last = -1;
    for (const int member : groups_[root]) {
      for (const int operand : plan_.values[member].operands) {
        const int base = plan_.values[operand].base;
        const Value& source = plan_.values[base];
        if (source.stage != plan_.values[root].stage || source.group == root) continue;
        if (source.group != partner) {
          last = std::max(last, places_[source.group]);
        } else if (base != operand) {
          return std::numeric_limits<int>::max();
        }
      }
    }
    return last;
  }

  [[nodiscard]] bool is_unread_before(int root, int partner) const {
    const auto is_early = [&](int index) {
      const Value& reader = plan_.values[index];
      return reader.stage == plan_.values[root].stage && reader.group != root &&
             places_[reader.group] < places_[partner];
    };
    return std::ranges::none_of(groups_[root], [&](int member) {
      return std::ranges::any_of(plan_.values[member].readers, is_early);
    });
  }

  [[nodiscard]] bool is_needed_beyond(int index, int first, int second) const {
    const Value& value = plan_.values[index];
    return value.argument >= 0 || viewed_[index] ||
           std::ranges::any_of(value.readers, [&](int reader) {
             return plan_.values[reader].group != first && plan_.values[reader].group != second;
           });
  }

  [[nodiscard]] Index count_arrays(int first, int second) const {
    std::set<int> arrays = sources_of(first);
    arrays.merge(sources_of(second));
    for (const int root : {first, second}) {
      for (const int member : groups_[root]) {
        arrays.erase(member);
        if (is_needed_beyond(member, first, second)) arrays.insert(member);
      }
    }
    return std::ssize(arrays);
  }

  Plan& plan_;
  std::vector<std::vector<int>> groups_;  // By root.
  std::vector<int> places_;               // By root: the order within its stage.
  std::vector<int> last_users_;           // Of each value, a member of the last map to read it.
  std::vector<bool> viewed_;
  int last_update_ = -1;  // A reader that moved past it could keep it from working in place.
};

}  // namespace

void join_maps(Plan& plan) {
  MapJoiner joiner(plan);
  for (std::vector<int>& members : plan.members) joiner.run(members);
}

}  // namespace samebits::detail
