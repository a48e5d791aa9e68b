"""The physics service: a simulated body imitates a motion.

A call goes from `servicer` to `projection`, which turns each motion into a `reference` and has `rollout` follow it.
There, a `tracker` steps a `body` on the `scene`, driven by the `policy` through the `controller`, with as little
`assistance` as will do. One of the `engines` simulates, and a device from `compute` runs the controller.
"""
