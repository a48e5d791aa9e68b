"""Training the imitation policy. Only this subpackage needs torch."""
