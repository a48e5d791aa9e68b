"""The errors that users see. Each stands for one gRPC status (see `physdiff.serving.status`)."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping

_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)

# How the SDK words each remedy. The command line and the studio have tables of their own.
REMEDIES = {
    "insist": "to try it anyway, pass insist=True",
    "fps": "give one with fps=",
    "animation": "pick one with animation=, or read all with Motion.load_all",
    "up": "name it with up=",
    "names": "name it with names={JOINT: NAME}",
}


class PhysDiffError(Exception):
    """Anything that PhysDiff reports in one line."""


class InvalidInputError(PhysDiffError, ValueError):
    """A request, option or file is wrong. Its text is "field: reason", and its details cross gRPC with it.

    Whoever raises it names no command-line option and no part of a page. Each interface words the details itself:

        raise InvalidInputError("the model does not know 'levitate'", "prompt", choices=nearest, remedy="insist")

    Attributes:
        reason: what is wrong, without the choices or the remedy.
        field: the request's field or the argument to blame. Dots lead into it: "keys.motion".
        index: which item, if the field's first name is a list. The text then starts "keys[2].motion: ".
        choices: values that would be accepted, the likeliest first.
        remedy: the request's field or the argument that would lift the error, such as "insist" (see `REMEDIES`).
    """

    def __init__(
        self, reason: str, field: str = "", index: int | None = None, choices: Iterable[str] = (), remedy: str = ""
    ) -> None:
        self.reason, self.field, self.index = reason, field, index
        self.choices, self.remedy = tuple(choices), remedy
        super().__init__(f"{self.location}: {reason}" if field else reason)
        if advice := self.advice(REMEDIES):
            self.add_note(advice)  # which a traceback shows

    @property
    def location(self) -> str:
        """The field with its index, such as "keys[2].motion"."""
        if self.index is None:
            return self.field
        first, dot, rest = self.field.partition(".")
        return f"{first}[{self.index}]{dot}{rest}"

    def advice(self, remedies: Mapping[str, str]) -> str:
        """The choices and the remedy in words, or "". `remedies` has an interface's phrase for each remedy."""
        phrases = []
        if self.choices:
            phrases.append(f"try one of: {', '.join(self.choices)}")
        if self.remedy in remedies:
            phrases.append(remedies[self.remedy])
        return "; ".join(phrases)

    def worded(self, remedies: Mapping[str, str]) -> str:
        """The text, followed by the advice."""
        return "; ".join(filter(None, [str(self), self.advice(remedies)]))

    def inside(self, field: str, index: int | None = None) -> "InvalidInputError":
        """This error as the caller of an enclosing field sees it: "prompt" becomes "requests[3].prompt"."""
        path = f"{field}.{self.location}" if self.field else field
        return InvalidInputError(self.reason, path, index, self.choices, self.remedy)

    def about(self, source: object) -> "InvalidInputError":
        """This error with a file's name, or another source, in front of its text. The choices and remedy stay."""
        return InvalidInputError(f"{source}: {self}", choices=self.choices, remedy=self.remedy)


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
