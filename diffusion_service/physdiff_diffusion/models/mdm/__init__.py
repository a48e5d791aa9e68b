"""Checkpoints of MDM (Tevet et al., Human Motion Diffusion Model), as its own trainer writes them."""
