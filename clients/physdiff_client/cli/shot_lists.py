"""`generate --from`: a shot list into a folder, or into one file of named clips."""

import argparse
import asyncio

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff_client.cli import arguments, services
from physdiff_client.sdk.aio import AsyncPhysDiffClient
from physdiff_client.shot_list import clip_set, folder, table
from physdiff_client.shot_list.run import Run


def render(options: argparse.Namespace) -> None:
    if options.then:
        raise InvalidInputError("in a shot list, a timeline is rows with one name and numbered parts", "--then")
    is_set = formats.extension(options.output[0]) in formats.WRITABLE
    if is_set and (options.format or options.units):
        flag = "--format" if options.format else "--units"
        raise InvalidInputError("is for a folder of shots; here, -o names one file of clips", flag)
    if not is_set and len(options.output) > 1:
        raise InvalidInputError("with --from, give one folder; --format picks the formats", "-o")
    kinds = [kind.removeprefix(".").lower() for kind in options.format or ["npz"]]
    for kind in kinds:
        formats.check_writable("--format", kind)

    client = services.connect(AsyncPhysDiffClient, options)  # which starts nothing until it is entered
    defaults = arguments.of_generate(options)
    shots, failures = table.read(options.shot_list, defaults | {"root": options.root}, kinds, is_set)
    if is_set and shots:
        clip_set.check(options.output, shots, options.root)
    destination = clip_set.folder_of(options.output[0]) if is_set else options.output[0]
    sources = [path for path in (options.model, options.policy, options.rig, options.examples) if path]
    context = " ".join(map(folder.digest, sources)) + (options.units or "")

    async def make(run: Run) -> None:
        async with client:
            services.show_hardware(options, client.hardware)
            await run.render(client)

    with folder.opened(destination, options.shot_list, context, options.units) as output:
        run = Run(output, failures)
        if run.plan(shots):
            asyncio.run(make(run))
        run.conclude()  # which raises if a row failed, so that a set never lacks a clip
        if is_set:
            clip_set.save(options.output, shots, defaults["rig"], options.root)
