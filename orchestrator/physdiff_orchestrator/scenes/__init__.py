"""Generation among boxes. The denoiser draws on a level floor, and its draft is then put on the steps and seats."""
