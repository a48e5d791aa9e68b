"""PhysX through ovphysx: `usd` describes the worlds, `simulation` runs them, and `engine` is the `Engine`."""
