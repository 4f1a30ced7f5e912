// Each family is compiled by itself, in families/.
// NOLINTBEGIN(readability-redundant-declaration): the tests have them in one unit.
void add_maps(KernelSet& set);
void add_sums(KernelSet& set);
void add_factors(KernelSet& set);
void add_integers(KernelSet& set);
void add_sequences(KernelSet& set);
// NOLINTEND(readability-redundant-declaration)

inline KernelSet kernel_set(std::string_view isa) {
  // Most of a small second-level cache. Shorter tiles lose more to overhead than they save in
  // misses.
  KernelSet set{isa, {.cache_bytes = Index{448} << 10, .split_leaves = true}};
  set.tile_policy.joins_maps = set.tile_policy.cuts_leaves = true;
  add_maps(set);
  add_sums(set);
  add_factors(set);
  add_integers(set);
  add_sequences(set);
  return set;
}
