"""Training the denoiser: captions, examples and the loop."""
