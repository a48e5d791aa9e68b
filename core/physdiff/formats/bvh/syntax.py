"""BVH as text."""

import io
import re
import warnings
from dataclasses import replace

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats.bvh.tree import Bvh, Node
from physdiff.motion import glitches, retiming

_MAX_NODES = 2000
_LARGEST = 1e12  # of any length or angle, in any unit
_FEWEST_BONES = 4  # with position channels, from which to tell what those mean
_CHANNELS = {f"{axis}{kind}".lower(): f"{axis}{kind}" for axis in "XYZ" for kind in ("position", "rotation")}
_STATEMENT = re.compile(
    r"\s*(?:(?P<brace>[{}])|(?P<joint>ROOT|JOINT)\b(?P<name>[^{\n]*)|(?P<end>End\s+Site)[^{\n]*|#[^\n]*"
    r"|OFFSET\s+(?P<offset>\S+\s+\S+\s+[^\s}]+)|CHANNELS\s+(?P<count>\d{1,3})(?P<channels>(?:\s+[XYZ](?:position|rotation)){0,7})"
    r"|MOTION\s+Frames\s*:\s*(?P<frames>\d{1,12})\s+Frame\s+Time\s*:\s*(?P<time>\S+))",
    re.IGNORECASE,
)


def parse(data: bytes, min_frames: int = 1) -> Bvh:
    # Names in another encoding pass through untouched.
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "surrogateescape").read()
    if not (start := re.match(r"(?:\s|#[^\n]*\n)*+HIERARCHY", text, re.IGNORECASE)):
        raise InvalidInputError("is not a BVH file in UTF-8 or ASCII: it does not start with HIERARCHY")
    nodes: list[Node] = []
    open_nodes: list[int] = []
    at, columns = start.end(), 0

    def refuse(problem: str) -> InvalidInputError:
        rest = text[at:].lstrip()
        if not re.search(r"Frame\s+Time\s*:\s*\S", rest, re.IGNORECASE):
            return InvalidInputError("is truncated: it ends before its frames begin")
        line = text.count("\n", 0, len(text) - len(rest)) + 1
        return InvalidInputError(f"line {line}: {problem}: {rest[:60].splitlines()[0]!r}")

    def numbers(words: str) -> np.ndarray:
        try:
            return np.array(words.split(), dtype=float)
        except ValueError:
            raise refuse("expected numbers with a decimal point") from None

    while (found := _STATEMENT.match(text, at)) and not found["frames"]:
        if found["joint"] or found["end"]:
            if len(nodes) == _MAX_NODES:
                raise InvalidInputError(f"has more than {_MAX_NODES} joints")
            name = (found["name"].strip() or "unnamed") if found["joint"] else ""
            nodes.append(Node(name, open_nodes[-1] if open_nodes else -1, np.zeros(3)))
        elif found["brace"] == "{" and nodes and len(nodes) - 1 not in open_nodes[-1:]:
            open_nodes.append(len(nodes) - 1)
        elif found["brace"] == "}" and open_nodes:
            open_nodes.pop()
        elif found["offset"] and open_nodes:
            nodes[open_nodes[-1]] = replace(nodes[open_nodes[-1]], offset=numbers(found["offset"]))
        elif found["count"] and open_nodes == [*open_nodes[:-1], len(nodes) - 1] and not nodes[-1].channels:
            channels = tuple(_CHANNELS[word.lower()] for word in found["channels"].split())
            if not len(set(channels)) == len(channels) == int(found["count"]):
                raise refuse("the channels do not match their count")
            nodes[-1] = replace(nodes[-1], channels=channels, column=columns)
            columns += len(channels)
        elif found.lastgroup:  # not a comment
            break
        at = found.end()
    if not found or not found["frames"] or open_nodes or not columns:
        raise refuse("out of place, or not understood")
    frame_time = numbers(found["time"]).item()
    has_rate = 0 < frame_time < np.inf or (frame_time == 0 and not min_frames)
    if not has_rate or not np.isfinite([node.offset for node in nodes]).all():
        raise InvalidInputError("its offsets must be finite, and its Frame Time greater than 0")
    bvh = _without_gaps(Bvh(nodes, _table(text[found.end() :], int(found["frames"]), columns, min_frames), frame_time))
    if max(np.abs(bvh.values).max(initial=0), np.abs([node.offset for node in nodes]).max()) > _LARGEST:
        raise InvalidInputError(f"is damaged: it holds a number larger than {_LARGEST:g}")
    return replace(bvh, positions_add=_positions_add(bvh))


def _without_gaps(bvh: Bvh) -> Bvh:
    """The file with any frames that hold NaN bridged."""
    good = np.isfinite(bvh.values).all(axis=1)
    if good.all():
        return bvh
    glitches.accept_gaps(good, 1 / (bvh.frame_time or 1))
    return replace(bvh, values=retiming.filled(replace(bvh, values=bvh.values[good]).unwrapped(), good))


def _positions_add(bvh: Bvh) -> bool:
    """Whether the bones' position channels hold about zero, not about their offsets, which would leave no bones."""
    near_zero = []
    for index, node in enumerate(bvh.nodes):
        if bvh.frames and node.parent >= 0 and node.offset.any() and bvh.can_move(index):
            first = bvh.values[0, list(node.columns("position").values())]
            near_zero.append(np.linalg.norm(first) < np.linalg.norm(node.offset) / 2)
    return len(near_zero) >= _FEWEST_BONES and bool(np.mean(near_zero) > 0.5)


def _table(text: str, frames: int, columns: int, min_frames: int) -> np.ndarray:
    rows = [row for row in text.split("\n") if row.strip(" \t\x1a")]
    ends_early = rows and len(rows[-1].split()) < columns <= len(rows[0].split())
    if len(rows) < frames - 1 or ends_early:
        raise InvalidInputError(f"is truncated: it declares {frames} frames and ends after {len(rows)}, or within it")
    if len(rows) > frames + 1:
        raise InvalidInputError(f"declares {frames} frames and has {len(rows)}; they must agree")
    if len(rows) < min_frames:
        raise InvalidInputError("has no frames")
    if len(rows) != frames:  # several exporters count from 0, or leave out the last frame
        warnings.warn(f"the file declares {frames} frames and has {len(rows)}, which are all read", stacklevel=2)
    if not rows:
        return np.empty((0, columns))
    try:
        values = np.loadtxt(rows, ndmin=2, comments=None)
    except ValueError as error:
        raise InvalidInputError(
            f"its frames are not a table of numbers: {str(error).partition(';')[0][:120]}"
        ) from None
    if values.shape[1] != columns:
        raise InvalidInputError(f"its frames have {values.shape[1]} values, and its joints {columns} channels")
    return values


def unparse(bvh: Bvh) -> bytes:
    """The nodes must be in depth-first order."""
    lines, depth = ["HIERARCHY"], 0
    for index, node in [*enumerate(bvh.nodes), (-1, None)]:
        ancestors = len(bvh.lineage(index)) - 1 if node else 0
        while depth > ancestors:
            depth -= 1
            lines.append("\t" * depth + "}")
        if node:
            title = f"{'JOINT' if depth else 'ROOT'} {node.name}" if node.name else "End Site"
            block = [title, "{", "\tOFFSET " + " ".join(f"{x:.6f}" for x in node.offset)]
            if node.name:
                block.append(" ".join(["\tCHANNELS", str(len(node.channels)), *node.channels]))
            lines += ["\t" * depth + line for line in block]
            depth += 1
    lines += ["MOTION", f"Frames: {len(bvh.values)}", f"Frame Time: {bvh.frame_time:.10g}"]
    row = " ".join(["%.6f"] * bvh.values.shape[1])
    lines += [row % tuple(values.tolist()) for values in bvh.values]
    return "\n".join([*lines, ""]).encode("utf-8", "surrogateescape")
