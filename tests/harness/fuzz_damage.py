"""Seeded damage to numbers, text and files."""

import base64
import copy
import io
import json
import math
import re
import struct
import zipfile
from random import Random
from typing import Any

import numpy as np

from physdiff.formats import arrays

NUMBERS = (math.nan, math.inf, -math.inf, 0.0, -1.0, 5e-324, 1e-9, 0.1, 1.0, 901.0, 9999.0, -1e4, 1e9, 3e38, 1e308)
_TEXTS = (
    "", " ", "\0", "\n", "\u202e\u200b", "歩く 🚶", "٣", "ß" * 400, "a " * 249, "x" * 5000, "walk" + " " * 5000,
    "%s {0}", "[CLS]", "../a", "-1", "1e999", "end:0", "end:9999", "post:17", "steps:0,0", "npy", "glb", "usda", "in",
)  # fmt: skip
_WORDS = (
    *(f"{each!r}".encode() for each in NUMBERS), b"", b"9" * 5000, b"{", b"}", b'"', b",", b";", b"\t", b"\r", b"\xff",
    *(each.encode() for each in _TEXTS),
)  # fmt: skip
_VALUES: tuple[Any, ...] = (
    *NUMBERS,
    None,
    True,
    -1,
    0,
    1,
    3,
    10**6,
    2**31,
    10**400,
    "",
    "x",
    "\ud800",
    [],
    [[]],
    [0],
    {},
    {"a": 0},
)


def number(value: float, rng: Random) -> float:
    return rng.choice([*NUMBERS, -value, value / 2, value * 2])


def text(value: str, rng: Random) -> str:
    odd, at = rng.choice(_TEXTS), rng.randint(0, len(value))
    return rng.choice([odd, odd, value[:at], value[:at] + odd + value[at:]])


def bytewise(data: bytes, rng: Random) -> bytes:
    """Headers and directories are at the ends, so those get more of it."""
    for _ in range(rng.choice([1, 1, 2, 8])):
        near = min(int(rng.expovariate(1 / 100)), len(data))
        at, size = rng.choice([near, len(data) - near, rng.randint(0, len(data))]), rng.choice([1, 1, 2, 4, 8, 64])
        before, old, after = data[:at], data[at : at + size], data[at + size :]
        same_size = rng.randbytes(size), rng.randbytes(size), b"\xff" * size, bytes(size), b"\x7f" * size
        data = before if rng.random() < 0.08 else before + rng.choice([*same_size, b"", old * 2]) + after
    return data


def wordwise(data: bytes, rng: Random) -> bytes:
    """Words and lines are replaced, dropped, moved and repeated."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        by_line = rng.random() < 0.3
        parts = re.split(rb"(?<=\n)" if by_line else rb"([\s,;:]+)", data)
        at = rng.randrange(len(parts))
        at -= 0 if by_line else at % 2
        choices = [b"", rng.choice(parts), parts[at][:300] * rng.choice([2, 300])]
        parts[at] = rng.choice(choices) if by_line or rng.random() < 0.3 else rng.choice(_WORDS)
        data = b"".join(parts)
    return data


def numberwise(data: bytes, rng: Random) -> bytes:
    """Text with one of its decimal numbers changed, so that it still parses."""
    found = rng.choice(list(re.finditer(rb"-?\d+\.\d+(?![.\d])", data)))
    return data[: found.start()] + str(number(float(found[0]), rng)).encode() + data[found.end() :]


def floats(data: bytes, rng: Random) -> bytes:
    """Of an array of float32."""
    if len(data) < 4 or len(data) % 4 or rng.random() < 0.35:
        return rng.choice([b"", b"\1", data[:-1], data[:-12], data[: len(data) // 2], data * 2, data * 60, bytes(264)])
    return _changed(np.frombuffer(data, "<f4"), rng).tobytes()


def _changed(values: np.ndarray, rng: Random) -> np.ndarray:
    flat, at = values.flatten(), rng.randrange(values.size)
    span = rng.choice([slice(at, at + 1), slice(at - at % 3, at - at % 3 + 3), slice(at % 3, None, 3), slice(None)])
    with np.errstate(all="ignore"):
        flat[span] = rng.choice([rng.choice(NUMBERS), flat[span] * rng.choice([*NUMBERS, 0.5, 3])])
    return flat.reshape(values.shape)


def array(values: np.ndarray, rng: Random) -> np.ndarray:
    """Other numbers, another shape or another type."""
    if values.dtype.kind == "U" and values.ndim == 0 and values.item().startswith("{") and rng.random() < 0.8:
        return np.array(json_text(values.item().encode(), rng).decode())
    if values.dtype.kind == "f" and values.size and rng.random() < 0.5:
        return _changed(values, rng)
    rows = np.atleast_1d(values)
    if rng.random() < 0.5:
        return rng.choice(
            [rows[:0], rows[:1], rows[:2], rows[None], rows.T, rows[..., :-1], rows[..., :0], rows.ravel()]
        )
    kind = rng.choice(["?", "i1", "u8", "f2", ">f8", "c8", "S3", "U1", "M8[s]", "m8[s]", "V4", "f4,f4", "O"])
    return np.ones(rng.choice([values.shape, values.shape, ()]), kind)


def tree(value: Any, rng: Random) -> Any:
    """JSON data, with one part changed."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.1:
        if isinstance(value, int) and rng.random() < 0.5:
            return rng.choice([value + 1, value - 1, value * 2, rng.randrange(30)])
        return rng.choice(_VALUES)
    value = copy.copy(value)
    key = rng.choice([*value] if isinstance(value, dict) else range(len(value)))
    if (draw := rng.random()) < 0.08:
        del value[key]
    elif draw < 0.12 and isinstance(value, list):
        value += [value[key]] * rng.choice([1, 300])
    else:
        value[key] = tree(value[key], rng)
    return value


def json_text(data: bytes, rng: Random) -> bytes:
    return json.dumps(tree(json.loads(data), rng)).encode()


def embedded_records(data: bytes, rng: Random) -> bytes:
    """One character of the records, wherever they lie in a file."""
    at = max(data.find(b"physdiff"), 0) + rng.randrange(600)
    return data[:at] + bytes([rng.choice(b'{}[]",:-09e\\\xff')]) + data[at + 1 :]


def glb(data: bytes, rng: Random) -> bytes:
    end = 20 + int.from_bytes(data[12:16], "little")
    try:
        head = json_text(data[20:end], rng)
    except ValueError:  # it was damaged already
        return bytewise(data, rng)
    head, rest = (
        (head, data[end:]) if rng.random() < 0.9 else (data[20:end], data[end : end + 8] + floats(data[end + 8 :], rng))
    )
    return data[:8] + struct.pack("<II4s", 20 + len(head) + len(rest), len(head), b"JSON") + head + rest


def html(data: bytes, rng: Random) -> bytes:
    """The GLB file inside a page."""
    before, key, rest = data.partition(b'"glb":"')
    inner, quote, after = rest.partition(b'"')
    return before + key + base64.b64encode(rng.choice([glb, bytewise])(base64.b64decode(inner), rng)) + quote + after


def npy(data: bytes, rng: Random) -> bytes:
    if not isinstance(contents := arrays.read_npy(data), dict):
        np.save(file := io.BytesIO(), array(contents, rng))
        return file.getvalue()
    name = rng.choice([*contents])
    contents[name] = array(np.array(contents[name]), rng) if rng.random() < 0.8 else rng.choice(_VALUES)
    np.save(file := io.BytesIO(), np.array(contents))
    return file.getvalue()


def npz(data: bytes, rng: Random) -> bytes:
    """One entry, under a checksum that is right."""
    method = rng.choice([zipfile.ZIP_STORED] * 20 + [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", method) as new:
        chosen = rng.choice(old.namelist())
        for name in old.namelist():
            if name != chosen or rng.random() < 0.9:
                entry = rng.choice([npy, npy, npy, bytewise])(old.read(name), rng) if name == chosen else old.read(name)
                new.writestr(name, entry)
    return file.getvalue() if method == zipfile.ZIP_STORED else bytewise(file.getvalue(), rng)


def safetensors(data: bytes, rng: Random) -> bytes:
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    name = rng.choice(sorted(header.keys() - {"__metadata__"}))
    start, stop = (end + each for each in header[name]["data_offsets"])
    match rng.randrange(7):
        case 0:
            header = tree(header, rng)
        case 1:
            header[text(name, rng)] = header.pop(name)
        case 2:
            size = math.prod(header[name]["shape"])
            header[name]["shape"] = rng.choice([[size], [1, size], [size, 1, 1]])
        case 3:
            header[name]["dtype"] = {"F16": "BF16", "F32": "I32"}[header[name]["dtype"]]
        case 4:
            data = data[:start] + rng.choice([b"\0", b"\xff"]) * (stop - start) + data[stop:]
        case _:
            facts = rng.choice([json_text, json_text, json_text, wordwise])(
                header["__metadata__"]["facts"].encode(), rng
            )
            header["__metadata__"]["facts"] = facts.decode(errors="replace")
    head = json.dumps(header).encode()
    return len(head).to_bytes(8, "little") + head + data[end:]
