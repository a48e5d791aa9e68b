"""The little language of wordings.toml and actions.toml."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

WORDINGS = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text(encoding="utf-8"))

_CHOICE, _NAME, _VERB = re.compile(r"\(([^()]*)\)"), re.compile(r"<(\w+)>"), re.compile(r"\{(\w+)\}")
_DOUBLED = re.compile("(qu|[^aeiou])*[aeiou][^aeiouwxy]|sidestep|begin|propel")  # the last letter doubles before -ing


def expand(patterns: Sequence[str], names: Mapping[str, Sequence[str]], rng: Random) -> str:
    """One of the patterns, with its choices made and its names drawn. Verbs stay in their braces."""
    text = rng.choice(patterns)
    while "(" in text:
        text = _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), text)
    return _NAME.sub(lambda match: expand(names.get(match[1]) or WORDINGS[match[1]], names, rng), text).strip()


def inflect(phrase: str, ending: str) -> str:
    """`ending` is "s", "ing" or empty."""

    def verb(match: re.Match[str]) -> str:
        word = match[1]
        if ending == "s":
            return re.sub("(?<=[^aeou])y$", "ie", word) + "e" * word.endswith(("o", "x", "ch", "sh", "ss")) + "s"
        if ending == "ing":
            stem = word + word[-1] if _DOUBLED.fullmatch(word) else re.sub("(?<![eo])e$", "", re.sub("ie$", "y", word))
            return stem + "ing"
        return word

    return _VERB.sub(verb, phrase)


def tidy(text: str) -> str:
    return re.sub(r"\ba (?=[aeio]|un)", "an ", " ".join(text.split()).replace(" ,", ",").replace(",,", ","))
