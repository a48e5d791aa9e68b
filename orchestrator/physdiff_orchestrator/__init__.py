"""The orchestrator: runs the sampling loop over the diffusion and physics services."""
