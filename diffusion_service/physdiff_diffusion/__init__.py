"""The diffusion service: one guided denoising step, and the trip between features and motion."""
