"""From noise to features: the sampler, and the windows that it denoises."""
