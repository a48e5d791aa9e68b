"""Training the imitation policy. It needs torch, which serving on the CPU does not."""
