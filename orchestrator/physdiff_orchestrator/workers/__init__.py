"""The diffusion and physics services, as the pipeline calls them."""
