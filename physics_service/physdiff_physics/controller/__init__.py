"""The imitation task: what the policy sees, what its action does, how it is scored, and when it has failed.

Each is a function of one world, on scalars and tuples, that allocates nothing. Written this way, it compiles for
every device in `compute`.
"""
