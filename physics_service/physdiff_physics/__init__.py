"""The physics service: a simulated body imitates a motion."""
