"""`physdiff generate --from`: a shot list (`table`) is rendered (`run`) into an output folder (`folder`)."""
