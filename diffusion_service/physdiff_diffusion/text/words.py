"""A prompt's words, reduced to the stems that say what the body does."""

import re
import unicodedata
from functools import lru_cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = word_set("a an the this that our my your his her their its some one")
PRONOUNS = word_set("he she they it someone somebody i we you person man woman figure guy")
AUXILIARIES = word_set(
    "is are was were be been being has have had will would should can could must don do does did doing"
)
_FUNCTION_WORDS = (
    DETERMINERS
    | PRONOUNS
    | AUXILIARIES
    | word_set(
        "him them me us himself herself themselves themself itself yourself myself self something somewhere s t "
        "to of in on at by for from with into onto as and or but so if then than like towards toward who which "
        "left right very quite just also again now there here first next finally please both few several little "
        "bit time "
        "times twice thrice once two three four five six seven eight nine ten each other another not no"
    )
)
_IRREGULAR = {
    "ran": "run", "sat": "sit", "stood": "stand", "threw": "throw", "thrown": "throw", "fell": "fall", "took": "take",
    "got": "get", "went": "go", "goes": "go", "came": "come", "bent": "bend", "knelt": "kneel", "spun": "spin",
    "swung": "swing", "shook": "shake", "held": "hold", "lay": "lie", "lays": "lie", "laying": "lie", "lying": "lie",
    "lies": "lie", "dying": "die", "dies": "die", "died": "die", "leapt": "leap", "crept": "creep", "drew": "draw",
    "drank": "drink", "ate": "eat", "caught": "catch", "feet": "foot", "made": "make", "began": "begin",
    "forwards": "forward", "backwards": "backward", "doing": "do", "going": "go", "using": "use", "used": "use",
}  # fmt: skip
_COMPOUNDS = re.compile(
    r"\b(?:(push|press|sit|pull|chin)[- ](ups?)|(back|front)[- ](flips?)|(cart|side)[- ](wheel|step))"
)
_PASSIVE = re.compile(
    r"\b(?:is|was|be|being|been|got|getting) (?:\w+ly )?(pushed|shoved|hit|shot|punched|struck|killed)\b"
)
# This "on" is kept as a word that counts: to stand on the hands is not to stand with them somewhere.
_ON_A_LIMB = re.compile(r"\bon(?= (?:\w+ ){0,2}(?:hands|foot|leg|knee|toes|fours)\b)")
_WORD = re.compile(r"[^\W\d_]+|\d+")
# Short, frequent words of other languages that are written in Latin letters, and that English does not use.
_FOREIGN = word_set(
    "una uno un el la los las y con hacia persona hombre mujer del se que por para luego "
    "une le les et des du avec vers homme femme personne puis il elle est sur "
    "ein eine einer der das und mit nach mann frau dann er sie auf zu sich "
    "uma um e em pessoa homem mulher depois uomo donna poi di che si "
    "een het en naar vrouw persoon och og på att osoba się na w z bir ve adam orang dan seorang"
)


def split(text: str) -> list[str]:
    """In lower case, with names like RunLeft and run_left as words."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|_", " ", text).lower()
    spaced = _PASSIVE.sub(r"gets \1", spaced)
    spaced = _ON_A_LIMB.sub("upon", spaced)
    return _WORD.findall(_COMPOUNDS.sub(lambda match: "".join(filter(None, match.groups())), spaced))


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """The same for a word's inflections: wave, waves, waved and waving give "wav"."""
    word = _IRREGULAR.get(word, word)
    word = re.sub(r"(?<=..[^aeiou])(ies|ied)$|(?<=.[^aeiou])ies$", "y", word)
    word = re.sub(r"(?<=..[^su])s$", "", word)
    if (bare := re.sub(r"(ing|(?<!e)ed)$", "", word)) != word and len(bare) > 2 and re.search("[aeiouy]", bare):
        word = re.sub(r"(?<=..)([bdgmnprt])\1$", r"\1", bare)
    return re.sub(r"(?<=...)e$", "", word)


def is_content(word: str) -> bool:
    return word not in _FUNCTION_WORDS and not word.isdigit()


def stems(text: str) -> list[str]:
    return [stem(word) for word in split(text) if is_content(word)]


def is_foreign(text: str) -> bool:
    """Whether it is mostly in another script, or has more of another language's short words than of English's."""
    letters = [letter for letter in text if letter.isalpha()]
    if 2 * sum(unicodedata.name(letter, "").startswith("LATIN") for letter in letters) < len(letters):
        return True
    words = split(text)
    english = sum(word in _FUNCTION_WORDS - {"a", "i", "so", "in", "person", "man"} for word in words)
    return len(words) > 1 and sum(word in _FOREIGN for word in words) > english


def is_slip_of(typed: str, meant: str) -> bool:
    """Whether one letter was added, dropped, changed or moved, other than the first."""

    def shortened(word: str) -> set[str]:
        return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}

    return (
        typed[0] == meant[0] and abs(len(typed) - len(meant)) < 2 and not shortened(typed).isdisjoint(shortened(meant))
    )
