"""Draws the pictures in docs/ from the shipped weights."""

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from physdiff.motion import metrics, surface
from physdiff.render.capsules import draw_frames
from physdiff_client import Motion, PhysDiffClient

COMPARED = "a person is boxing"
ACTIONS = {  # a picture's name, and its labels
    "moves": "stand,walk,run,turn,jump,hop,jog in place,jumping jacks,kick,punch,wave,raise hand,raise arms,squat,"
    "crouch,bend over,pick up,sit down,stand up,crawl",
    "gaits": "march,sneak,zombie walk,drunk walk,elderly walk,crouch walk,balance walk,angry walk,catwalk,carry",
    "activities": "box,karate,tai chi,salsa,chicken dance,swing dance,golf swing,shoot hoops,throw,bow,"
    "warm up,push,dig,play violin,monkey,flap",
}


def strip(motion: Motion, fps: float, count: int, pixels: int = 240) -> np.ndarray:
    frames, margin = draw_frames(motion.resample(fps, count), pixels), pixels * 3 // 16
    return np.hstack([np.asarray(frame)[:, margin:-margin] for frame in frames])


def catalogue(client: PhysDiffClient, labels: list[str]) -> Image.Image:
    """Each label's first seed, two to a row, in few enough colours to keep the file small."""
    films = []
    for label in labels:
        films.append(Image.fromarray(strip(client.generate(action=label, seconds=4, seed=0), 2.3, 9, pixels=112)))
        ImageDraw.Draw(films[-1]).text((3, 0), label, "black", font_size=12)
    width, height = films[0].width + 10, films[0].height + 4
    sheet = Image.new("RGB", (2 * width, (len(films) + 1) // 2 * height), "white")
    for index, film in enumerate(films):
        sheet.paste(film, (index % 2 * width, index // 2 * height))
    return sheet.quantize(32, Image.Quantize.FASTOCTREE)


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
    with PhysDiffClient.local() as connected:
        comparison(connected).savefig("docs/with-and-without.png", dpi=90)
        for name, labels in ACTIONS.items():
            catalogue(connected, labels.split(",")).save(f"docs/{name}.png", optimize=True)
