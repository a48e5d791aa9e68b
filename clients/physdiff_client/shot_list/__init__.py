"""`physdiff generate --from`: a shot list (`table`) is rendered (`run`) into an output folder (`folder`).

The folder's shots may then be packed into one file (`clip_set`).
"""
