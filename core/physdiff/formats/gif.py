"""An animated preview."""

import io
import json
from typing import Any

from PIL import Image

from physdiff.errors import InvalidInputError
from physdiff.formats import records
from physdiff.motion.clip import Motion
from physdiff.render.capsules import draw_frames

_FPS = 20  # a GIF counts time in hundredths of a second, so 30 fps would play at the wrong speed


def write(motion: Motion) -> bytes:
    frames = draw_frames(motion.resample(_FPS))
    # One palette for all frames is quicker, and nothing flickers.
    first = next(frames).quantize(64, Image.Quantize.MAXCOVERAGE)
    rest = (frame.quantize(palette=first, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        file := io.BytesIO(),
        "GIF",
        save_all=True,
        append_images=rest,
        duration=1000 // _FPS,
        loop=0,
        optimize=False,
        comment=json.dumps({records.KEY: records.of(motion)}),
    )
    return file.getvalue()


def records_in(data: bytes) -> dict[str, Any]:
    try:
        return records.in_text(Image.open(io.BytesIO(data), formats=["GIF"]).info.get("comment", b""))
    except (OSError, Image.DecompressionBombError):
        raise InvalidInputError("is truncated, or not a valid GIF file") from None
