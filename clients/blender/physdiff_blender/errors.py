class Refusal(Exception):
    """Why no action can be made, in words for the user."""
