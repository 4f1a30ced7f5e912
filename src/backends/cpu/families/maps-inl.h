// Element-wise instructions on floats.

template <class T>
Workspace prepare_map(Call& call, Kernel& kernel) {
  if (is_flat<T>(call)) kernel = flat_map<T>;
  return {MapMemory<T>::bytes(*call.instruction)};
}

void add_maps(KernelSet& set) {
  set.for_floats([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::map] = {map<T>, prepare_map<T>};
    kernels.merge = merge<T>;
  });
}
