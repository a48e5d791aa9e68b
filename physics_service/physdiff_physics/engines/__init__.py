"""The simulators. `interface` says what one must do; `mujoco` and `warp` do it, both with the model from `model`."""
