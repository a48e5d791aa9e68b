"""From motion files and captions to captioned windows of features."""
