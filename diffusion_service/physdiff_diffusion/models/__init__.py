"""The two kinds of model that can be served, behind one interface."""
