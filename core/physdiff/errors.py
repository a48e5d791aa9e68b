"""The errors that users see. Each stands for one gRPC status (see `physdiff.serving.status`)."""

import contextlib
from collections.abc import Callable, Iterator

_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


class PhysDiffError(Exception):
    """Anything that PhysDiff reports in one line."""


class InvalidInputError(PhysDiffError, ValueError):
    """A request, option or file is wrong. The message starts with the field or the file."""


class CannotFollowError(PhysDiffError):
    """No amount of help lets the simulated body follow the motion. The message gives the time."""


class UnavailableError(PhysDiffError):
    """A service cannot be reached or did not start."""


class OverloadedError(UnavailableError):
    """A service has as much work as it takes. Nothing was done, so the call can be made again."""


class DeadlineExceededError(PhysDiffError, TimeoutError):
    """The call's timeout passed."""


class AuthenticationError(PhysDiffError):
    """The server refused the caller's token, or the caller refused the server's certificate."""


class ModelChangedError(PhysDiffError):
    """A worker does not serve the denoiser or policy that a request began with."""


@contextlib.contextmanager
def as_damage(describe: Callable[[Exception], str], *also: type[Exception]) -> Iterator[None]:
    """Wraps the first use of data from a file, any part of which may be missing or of another kind."""
    kinds: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except InvalidInputError:
        raise
    except kinds as error:
        raise InvalidInputError(describe(error)) from None
