"""Captions that people wrote, from a corpus's prompts.csv, each with a check on the joints.

The rules that pick a caption and its check are model-written. They take captions that name one checkable move, or
two in order, and nothing else that a check could contradict. Those with an even id are the test. Only the odd ones
may be looked at while the model is tuned.
"""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from random import Random

from benchmarks.quality import checks as c
from benchmarks.quality.checks import LEFT, RIGHT
from benchmarks.quality.prompts_list import Case

_PER_RULE = 8
_LONGEST = 14  # words
_VERBS = re.compile(
    r"\b(walk|run|ran|jog|sprint|jump|hop|leap|kick|punch|wav|turn|spin|sit|sat|squat|crouch|bend|pick|crawl|lie|lay|"
    r"rais|lift|stop|step|danc|throw|stumbl|climb|lean|kneel|swing|stretch|mov|push|trip|fall|get|limp|put|grab|"
    r"skip|return|pac|go|stagger|lower|lung|slid|shuffl|duck|curv|veer)(s|es|ed|ing|[a-z]ing|[a-z]ed|e)?\b"
)
_BENDS = "circl|left|right|back|around|stair|curv|zig|diagonal|side|place|treadmill|clockwise|forth|arc|up|down|shape"
_THEN = r".*\b(then|and|before)\b.*"
# The group, what a caption must say, what it must not, how many verbs it may have, and the check.
_RULES: list[tuple[str, str, str, int, c.Check]] = [
    ("walk forward", r"walk\w* (forward|straight)", f"{_BENDS}|slow|quick|fast", 1, c.forward()),
    ("pace", r"slow\w* walk|walk.* slow", _BENDS, 1, c.forward(fastest=0.9)),
    ("pace", r"(quick|brisk|fast)\w* walk|walk.* (quick|brisk|fast)", _BENDS, 1, c.forward(slowest=1.3)),
    ("run", r"(run|sprint)\w* (forward|straight|fast|quick)", f"{_BENDS}|slow", 1, c.runs),
    ("backward", r"walk\w* backward", "forward|circl|left|right|diagonal|stair", 1, c.backward),
    ("sideways", r"side ?step.* left|sideways.* left", "right|back|forward|forth", 1, c.sideways(LEFT)),
    ("sideways", r"side ?step.* right|sideways.* right", "left|back|forward|forth", 1, c.sideways(RIGHT)),
    ("turn", rf"walk\w* forward{_THEN}turn.* left", "right|back|around|circl", 2, c.bears(LEFT)),
    ("turn", rf"walk\w* forward{_THEN}turn.* right", "left|back|around|circl", 2, c.bears(RIGHT)),
    ("turn", r"turn\w* around", "head|circl|arm", 2, c.ever(c.reversed_heading)),
    ("circle", r"walk.* (counter.?|anti.?)clockwise circle", "half|semi|quarter|back|partial", 1, c.circles(LEFT)),
    ("circle", r"walk.* a clockwise circle", "half|semi|quarter|back|partial", 1, c.circles(RIGHT)),
    ("jump", r"jump\w* (up|in place|straight up)", "jack|forward|rope|onto|left|right|side", 1, c.jumps_up),
    ("jump", r"(jump|leap)\w* forward", "back|left|right", 1, c.jumps_forward),
    ("kick", r"kick.* left (leg|foot)", "right|back", 1, c.one_sided(c.kicking, LEFT)),
    ("kick", r"kick.* right (leg|foot)", "left|back", 1, c.one_sided(c.kicking, RIGHT)),
    ("wave", r"wav.* left (hand|arm)", "right|both", 1, c.one_sided(c.waving, LEFT)),
    ("wave", r"wav.* right (hand|arm)", "left|both", 1, c.one_sided(c.waving, RIGHT)),
    ("arms", r"punch.* left (hand|arm|fist)", "right|both|up", 2, c.punches(LEFT)),
    ("arms", r"punch.* right (hand|arm|fist)", "left|both|up", 2, c.punches(RIGHT)),
    ("arms", r"(rais|lift).* (arms|hands).* (above|over) .*head", "left|right", 1, c.ever(c.arms_up)),
    ("crouch", r"squat|crouch\w* down", "slight|half|bit", 1, c.ever(c.crouching)),
    ("bend", r"bend\w* (over|forward)", "slight|left|right|back", 1, c.ever(c.bending)),
    ("bend", r"pick.* (floor|ground)", "himself|herself|themsel", 2, c.in_order(c.reaching_floor, c.upright)),
    ("stand still", r"stand\w* (completely )?still", "arm|hand|head|leg|and|then|while|before", 0, c.still),
    ("floor", r"sits? down", "ground|floor|cross|stand|up", 1, c.in_order(c.upright, c.seated)),
    ("floor", r"crawl", "stand|up|back|side|stomach|belly", 1, c.crawls),
    ("exercise", r"jumping jacks", "then|one|single", 1, c.jacks),
    ("exercise", r"(jog|run|walk)\w* (in place|on the spot)", "then", 1, c.steps_in_place),
    ("sequences", rf"walk\w* forward{_THEN}stop", _BENDS, 2, c.in_order(c.walking, c.halted)),
    ("sequences", rf"walk\w* forward{_THEN}sit", "ground|floor|back", 2, c.in_order(c.walking, c.seated)),
    ("sequences", rf"walk\w* forward{_THEN}jump", "back|down", 2, c.in_order(c.walking, c.airborne)),
    ("sequences", rf"walk\w* forward{_THEN}backward", "turn", 2, c.in_order(c.walking, c.backing)),
]


def plain(text: str) -> str:
    """Without case and punctuation."""
    return " ".join(re.findall("[a-z0-9]+", text.lower()))


def cases(corpus: Path, trained_on: Iterable[str], test: bool = True) -> list[Case]:
    """Up to eight for each rule. None is a caption that was trained on."""
    with (corpus / "prompts.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if int(row["id"][-1]) % 2 != test]
    Random(0).shuffle(rows)
    taken, found = set(map(plain, trained_on)), []
    for group, says, avoids, most_verbs, check in _RULES:
        chosen: list[Case] = []
        for caption in (row["caption"] for row in rows):
            text = plain(caption)
            fits = len(chosen) < _PER_RULE and re.search(says, text) and not re.search(rf"\b({avoids})", text)
            if fits and text not in taken and len(text.split()) <= _LONGEST and len(_VERBS.findall(text)) <= most_verbs:
                taken.add(text)
                chosen.append(Case(group, caption, check, 8 if group in ("sequences", "circle") else 5))
        found += chosen
    return found
