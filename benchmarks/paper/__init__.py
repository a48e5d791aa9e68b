"""What the paper's experiments share: data, judges, statistics and a cache of generated motion."""
