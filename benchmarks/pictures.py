"""Draws the pictures in docs/ from the shipped weights."""

import numpy as np
from matplotlib.figure import Figure

from physdiff.formats.mannequin import draw_frames
from physdiff.motion import metrics, surface
from physdiff_client import Motion, PhysDiffClient

COMPARED = "a person is boxing"
GALLERY = ("a person walks forward", "a person runs", "a person jumps", "a person is boxing", "a person squats")


def strip(motion: Motion, fps: float, count: int) -> np.ndarray:
    frames = draw_frames(motion.resample(fps, count), pixels=240)
    return np.hstack([np.asarray(frame)[:, 45:-45] for frame in frames])


def comparison(client: PhysDiffClient) -> Figure:
    figure = Figure((12, 4.6), layout="constrained")
    rows = figure.subplots(2, 2, width_ratios=(3, 2), sharex="col", sharey="col")
    for (film, plot), name, schedule in zip(rows, ("Without physics", "With physics"), ("none", None), strict=True):
        motion = client.generate(COMPARED, seconds=5, seed=0, schedule=schedule)
        film.imshow(strip(motion, 1.2, 6))
        film.set_axis_off()
        film.set_title(f"{name}: {metrics.physical_errors(motion)}", fontsize=10, loc="left")
        plot.axhspan(-1000 * metrics.TOLERANCE_M, 1000 * metrics.TOLERANCE_M, color="0.88")
        plot.plot(np.arange(motion.frames) / motion.fps, 1000 * surface.lowest(*surface.place(motion)), color="#26477a")
        plot.set_title("Lowest point, mm; the band is on the floor", fontsize=10, loc="left")
    plot.set_xlabel("seconds")
    return figure


def gallery(client: PhysDiffClient) -> Figure:
    figure = Figure((12, 7.4), layout="constrained")
    for film, prompt in zip(figure.subplots(len(GALLERY)), GALLERY, strict=True):
        film.imshow(strip(client.generate(prompt, seconds=3, seed=0), 5.5, 15))
        film.set_axis_off()
        film.set_title(prompt, fontsize=10, loc="left")
    return figure


if __name__ == "__main__":
    with PhysDiffClient.local() as connected:
        comparison(connected).savefig("docs/with-and-without.png", dpi=90)
        gallery(connected).savefig("docs/gallery.png", dpi=100)
