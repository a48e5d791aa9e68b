"""PhysDiff's own denoiser."""
