"""What a run starts from and what it learns from, as its options say."""

import argparse
import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from physdiff.errors import InvalidInputError
from physdiff.training import corpus
from physdiff_diffusion import examples
from physdiff_diffusion.data import captions, dataset, from_corpus, from_table, library, table
from physdiff_diffusion.data.dataset import Dataset
from physdiff_diffusion.data.phases import ACTIONS
from physdiff_diffusion.examples import Example
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.text import repertoire
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import replay, simulating, upgrade
from physdiff_diffusion.training.batches import Teacher

_VARIETY = {"cuda": 0.5, "cpu": 0.15}  # a CPU would not get through more
_REPLAYED_PER_MINUTE = {"cuda": 2000, "cpu": 60}
_MOST_REPLAYED = 4000
_OWN_SAMPLES_SHARE = 0.08  # of what is drawn with --physics; more would narrow the model towards its own habits
_HELPED_SAMPLE_ODDS = 0.05  # beside one of its own samples that the body followed with no help
_KEPT_FACTS = ("actions", "max_frames", "repertoire", "seconds", "typical_captions")


class Material(NamedTuple):
    train: Dataset
    test: Dataset | None
    teacher: Teacher | None
    facts: dict[str, Any]  # what the weights file says about them
    examples: list[Example]


def starting_weights(options: argparse.Namespace) -> Path | None:
    if not options.data and not options.captions:
        raise InvalidInputError("give --captions to fine-tune on your own files, --data to train on a corpus, or both")
    if options.refresh and not (options.init and options.data):
        raise InvalidInputError("--refresh: needs the weights as --init, and their corpus as --data")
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
    datasets, test, teacher = [], None, None
    clips: list[Example] = []
    facts: dict[str, Any] = {}
    start = starting_weights(options)
    replayed = min(round(options.minutes * _REPLAYED_PER_MINUTE[device]) + 1, _MOST_REPLAYED)
    if options.physics:
        simulating.check(options.physics)

    def taught(data: Dataset) -> Dataset:
        return simulating.simulated(data, options.physics) if options.physics else data

    own = options.captions and taught(
        from_table.build(options.captions, options.mirror, options.fps, options.seed, options.window)
    )
    if options.data:
        recorded, written = corpus.load(options.data), from_corpus.read_captions(options.data)
        seen = [clip for clip in recorded if not clip.is_test]
        datasets.append(taught(from_corpus.build(seen, written, options.seed, _VARIETY[device])))
        if unseen := [clip for clip in recorded if clip.is_test]:
            test = from_corpus.build(unseen, written, 0, _VARIETY["cpu"])
        clips, facts = taught_by_corpus(seen, written, datasets[0].actions, encoder)
    elif start:
        network, facts, clips = weights_file.load(start)
        network.to(device).eval().requires_grad_(False)
        if network.shape == upgrade.current(network.shape):  # or it cannot take today's features
            teacher = Teacher(network, replayed)
        datasets.append(replay.build(network, facts, encoder, replayed, options.seed))
        if "repertoire" not in facts:
            facts["repertoire"] = repertoire.learn(
                encoder, {label: [text] for label, text in facts["actions"].items()}, ()
            )
    if own:
        datasets.append(own)
        phrases = defaultdict(list)
        for caption, topic in zip(own.captions, own.topics, strict=True):
            phrases[topic or caption].append(caption)
        facts["repertoire"] = repertoire.learn(encoder, phrases, own.captions, facts.get("repertoire"))
        clips = examples.replaced(clips, (), set(phrases))  # what it learns of these moves is to count
    train = reduce(dataset.mix, datasets)
    facts |= {
        "actions": facts.get("actions", {}) | train.actions,
        "max_frames": dataset.MAX_FRAMES,
        "typical_captions": replay.typical_captions(train),
    }
    if options.physics and start:
        network, known, _ = weights_file.load(start)
        samples = replay.build(network.to(device).eval(), known, encoder, replayed, options.seed + 1)
        samples = replace(simulating.simulated(samples, options.physics, _HELPED_SAMPLE_ODDS), actions={})
        train = dataset.mix(train, samples, _OWN_SAMPLES_SHARE)
    return Material(train, test, teacher, {name: facts[name] for name in _KEPT_FACTS if name in facts}, clips)


def taught_by_corpus(
    clips: Sequence[corpus.Clip], written: dict[Path, list[table.Row]], learnt: Collection[str], encoder: TextEncoder
) -> tuple[list[Example], dict[str, Any]]:
    """The examples, and the facts that say what the model knows. `learnt` has the actions that it is trained on."""
    chosen = library.from_corpus(clips)
    actions = captions.label_prompts({*learnt, *(example.move for example in chosen)})
    people = [row.caption for clip in clips for row in written.get(clip.entry.path, ())]
    return chosen, {
        "actions": actions,
        "repertoire": repertoire.learn(encoder, {action: captions.phrases(action) for action in actions}, people),
        "seconds": {action: ACTIONS[action]["seconds"] for action in actions if "seconds" in ACTIONS[action]},
    }
