"""Pictures of a motion: capsules, the mannequin's mesh, and the web player."""
