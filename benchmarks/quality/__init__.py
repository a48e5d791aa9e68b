"""Whether motion does what was asked, and how physical it is."""
