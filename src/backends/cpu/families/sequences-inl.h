void add_sequences(KernelSet& /*set*/) {}
