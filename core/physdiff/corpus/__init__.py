"""Training motion, shared by both trainers."""
