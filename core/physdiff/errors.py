"""The errors that users see. Each stands for one gRPC status (see `physdiff.serving.status`)."""


class PhysDiffError(Exception):
    """Anything that PhysDiff reports in one line."""


class InvalidInputError(PhysDiffError, ValueError):
    """A request, option or file is wrong. The message starts with the field or the file."""


class CannotFollowError(PhysDiffError):
    """No amount of help lets the simulated body follow the motion. The message gives the time."""


class UnavailableError(PhysDiffError):
    """A service cannot be reached or did not start."""


class ModelChangedError(PhysDiffError):
    """The diffusion service no longer serves the model that a request began with."""
