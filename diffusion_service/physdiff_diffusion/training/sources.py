"""What a run starts from and what it learns from, as its options say."""

import argparse
import hashlib
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from physdiff.errors import InvalidInputError
from physdiff.training import corpus
from physdiff_diffusion.data import dataset, from_corpus, from_table, table
from physdiff_diffusion.data.dataset import Dataset
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.text import repertoire
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import replay, upgrade
from physdiff_diffusion.training.batches import Teacher

_VARIETY = {"cuda": 1.0, "cpu": 0.15}  # a CPU would not get through more
_REPLAYED_PER_MINUTE = {"cuda": 2000, "cpu": 60}
_MOST_REPLAYED = 4000


class Material(NamedTuple):
    train: Dataset
    test: Dataset | None
    teacher: Teacher | None
    facts: dict[str, Any]  # what the weights file says about them


def starting_weights(options: argparse.Namespace) -> Path | None:
    if not options.data and not options.captions:
        raise InvalidInputError("give --captions to fine-tune on your own files, --data to train on a corpus, or both")
    if options.init and options.from_scratch:
        raise InvalidInputError("--from-scratch: cannot go with --init")
    return options.init or (weights_file.SHIPPED if options.captions and not options.from_scratch else None)


def table_digest(options: argparse.Namespace) -> str:
    """Tells one table's run from another's. Empty without a table."""
    if not options.captions:
        return ""
    rows = sorted((row.file.name, row.caption, row.action) for row in table.read(options.captions))
    return hashlib.sha256(repr(rows).encode()).hexdigest()


def material(options: argparse.Namespace, encoder: TextEncoder, device: str) -> Material:
    sources, unseen, teacher, inherited = [], None, None, None
    if options.captions:
        sources.append(from_table.build(options.captions, options.mirror, options.fps, options.seed, options.window))
    if options.data:
        clips = corpus.load(options.data)
        written = from_corpus.read_captions(options.data)
        sources.insert(
            0, from_corpus.build([c for c in clips if not c.is_test], written, options.seed, _VARIETY[device])
        )
        if test_clips := [clip for clip in clips if clip.is_test]:
            unseen = from_corpus.build(test_clips, written, 0, _VARIETY["cpu"])
    taught = [pair for source in sources for pair in zip(source.captions, source.topics, strict=True)]
    if not options.data and (start := starting_weights(options)):
        network, known = weights_file.load(start)
        count = min(round(options.minutes * _REPLAYED_PER_MINUTE[device]) + 1, _MOST_REPLAYED)
        network.to(device).eval().requires_grad_(False)
        if network.shape == upgrade.current(network.shape):  # or it cannot take today's features
            teacher = Teacher(network, count)
        sources.insert(0, replay.build(network, known, encoder, count, options.seed))
        inherited = known.get("repertoire")
        taught += [] if inherited else [(prompt, label) for label, prompt in known["actions"].items()]
    seen = reduce(dataset.mix, sources)
    facts = {
        "actions": seen.actions,
        "max_frames": dataset.MAX_FRAMES,
        "repertoire": repertoire.learn(encoder, taught, inherited),
        "typical_captions": replay.typical_captions(seen),
    }
    return Material(seen, unseen, teacher, facts)
