"""Users' skeletons: recognising their joints, and putting motion on them."""
