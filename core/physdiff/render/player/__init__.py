"""The web player, which the .html export and the studio share."""
