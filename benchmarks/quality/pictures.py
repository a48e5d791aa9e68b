"""Draws the pictures in docs/ from the shipped weights."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.quality import labels
from physdiff.motion import metrics, surface
from physdiff.render.capsules import draw_frames
from physdiff_client import Motion, PhysDiffClient

COMPARED = "a person is boxing"
LABELS = (
    "run,jump,sit down,wave,clap,shrug,bow,hook,roundhouse kick,sword slash,archery,aim pistol,cast spell,hit reaction,"
    "die,roll,cartwheel,backflip,push-up,salsa"
)


def strip(motion: Motion, fps: float, count: int, pixels: int = 240) -> np.ndarray:
    frames, margin = draw_frames(motion.resample(fps, count), pixels), pixels * 3 // 16
    return np.hstack([np.asarray(frame)[:, margin:-margin] for frame in frames])


def catalogue(client: PhysDiffClient, character: Path) -> Image.Image:
    """Some labels' first seeds, two to a row, in few enough colours to keep the file small."""
    strips = [(label, motions[0]) for label, motions in labels.generate(client, LABELS.split(","), seeds=1).items()]
    return labels.sheet(character, [strips[first : first + 2] for first in range(0, len(strips), 2)]).quantize(64)


def comparison(client: PhysDiffClient) -> Figure:
    figure = Figure((12, 4.6), layout="constrained")
    rows = figure.subplots(2, 2, width_ratios=(3, 2), sharex="col", sharey="col")
    for (film, plot), name, schedule in zip(rows, ("Without physics", "With physics"), ("none", None), strict=True):
        motion = client.generate(COMPARED, seconds=5, seed=0, schedule=schedule)
        film.imshow(strip(motion, 1.2, 6))
        film.set_axis_off()
        film.set_title(f"{name}: {metrics.physical_errors(motion)}", fontsize=10, loc="left")
        plot.axhspan(-1000 * metrics.TOLERANCE_M, 1000 * metrics.TOLERANCE_M, color="0.88")
        plot.plot(np.arange(motion.frames) / motion.fps, 1000 * surface.lowest(*surface.posed(motion)), color="#26477a")
        plot.set_title("Lowest point, mm; the band is on the floor", fontsize=10, loc="left")
    plot.set_xlabel("seconds")
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("character", type=Path, help="a skinned GLB")
    skin = parser.parse_args().character
    with PhysDiffClient.local() as connected:
        comparison(connected).savefig("docs/with-and-without.png", dpi=90)
        catalogue(connected, skin).save("docs/moves.png", optimize=True)
