"""Motion on the 22-joint skeleton: metres, Y up, facing +Z, floor at 0."""
