"""What a caller asks for: checked, with its defaults filled in."""
