"""An H.264 video of the GIF's drawing."""

import io
import json
from fractions import Fraction
from typing import Any

import av

from physdiff.errors import InvalidInputError
from physdiff.formats import records
from physdiff.motion.clip import Motion
from physdiff.render.capsules import draw_frames

_PIXELS, _MAX_FPS = 640, 60.0


def write(motion: Motion) -> bytes:
    shown = motion.resample(min(motion.fps, _MAX_FPS))
    with av.open(file := io.BytesIO(), "w", "mp4") as video:
        video.metadata["comment"] = json.dumps({records.KEY: records.of(motion)})
        stream = video.add_stream("h264", Fraction(shown.fps).limit_denominator(1001), {"preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = _PIXELS, _PIXELS, "yuv420p"
        for picture in draw_frames(shown, _PIXELS):
            video.mux(stream.encode(av.VideoFrame.from_image(picture)))
        video.mux(stream.encode())
    return file.getvalue()


def records_in(data: bytes) -> dict[str, Any]:
    try:
        with av.open(io.BytesIO(data), "r", "mp4") as video:
            return records.in_text(video.metadata.get("comment", "").encode())
    except (av.FFmpegError, OSError):
        raise InvalidInputError("is truncated, or not a valid MP4 file") from None
