void add_integers(KernelSet& /*set*/) {}
