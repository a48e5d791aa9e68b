"""--hosted: a command as another program runs it, such as the Blender add-on.

It ends as soon as its standard input closes. Standard output has one JSON object a line, each with one of these keys:

    "progress"  [steps done, steps in all]
    "saved"     the summary of a motion that has been written
    "refused"   the reason, field, choices and remedy of bad input, for the host to put in its own words

Warnings and other errors go to standard error, as they always do.
"""

import contextlib
import json
from collections.abc import Iterator

from physdiff import command
from physdiff.errors import InvalidInputError


def send(**event: object) -> None:
    print(json.dumps(event), flush=True)


@contextlib.contextmanager
def hosted() -> Iterator[None]:
    command.exit_with_stdin()
    try:
        yield
    except InvalidInputError as error:
        send(refused={name: getattr(error, name) for name in ("reason", "field", "choices", "remedy")})
        raise
