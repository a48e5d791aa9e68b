"""An animated preview."""

import io

from PIL import Image

from physdiff.formats.mannequin import draw_frames
from physdiff.motion.clip import Motion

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
    )
    return file.getvalue()
