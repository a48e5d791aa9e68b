"""The commands that generate: generate, extend, between, regenerate and remake."""

import argparse
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff_client.cli import arguments, hosting, outputs, services
from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.summary import summary


def generate(options: argparse.Namespace) -> None:
    if options.shot_list:
        from physdiff_client.cli import shot_lists

        shot_lists.render(options)
    elif options.format:
        raise InvalidInputError("is for --from; here, the extension of -o picks the format", "--format")
    else:
        _make(options, PhysDiffClient.generate, **arguments.of_generate(options))


def extend(options: argparse.Namespace) -> None:
    clip = arguments.clip(options, options.input)
    _make(options, PhysDiffClient.extend, clip, **arguments.of_generate(options))


def between(options: argparse.Namespace) -> None:
    first, second = arguments.clip(options, options.input), arguments.clip(options, options.second)
    _make(options, PhysDiffClient.between, first, second, move=options.move, **arguments.of_generate(options))


def regenerate(options: argparse.Namespace) -> None:
    clip = arguments.clip(options, options.input)
    part = {"during": options.during, "upper_body": options.upper_body}
    _make(options, PhysDiffClient.regenerate, clip, **part, **arguments.of_generate(options))


def remake(options: argparse.Namespace) -> None:
    if not (recipe := formats.read_recipe(options.input)):
        raise InvalidInputError(f"{options.input}: holds no recipe; a BVH file's is in the .json file beside it")
    _make(options, PhysDiffClient.remake, recipe, rig=arguments.rig(options))


def _make(options: argparse.Namespace, method: Callable[..., Motion], *given: object, **named: Any) -> None:
    """Call one of the client's methods with a progress bar, and save its motion."""
    prompt = named.get("prompt", "")
    seconds = named.get("seconds") if isinstance(prompt, str) else sum(part.seconds for part in prompt)
    outputs.check(options, options.output, seconds or 0)
    with (
        tqdm(desc="Starting", unit="step", leave=False, disable=None) as bar,
        services.connect(PhysDiffClient, options) as client,
    ):
        services.show_hardware(options, client.hardware)
        bar.set_description_str("Generating")
        bar.reset()

        def show(done: int, steps: int) -> None:
            bar.total = steps
            bar.update(done - bar.n)
            if options.hosted:
                hosting.send(progress=[done, steps])

        motion = method(client, *given, on_progress=show, **named)
    outputs.save(options, motion, options.output, summary(motion))
