"""The services that a benchmark measures: its own, or another release's that are already running."""

import argparse

from physdiff_client import PhysDiffClient


def add_options(parser: argparse.ArgumentParser) -> None:
    for name in "model", "policy":
        parser.add_argument(f"--{name}", help="weights to measure in place of the shipped ones")
    parser.add_argument("--server", metavar="HOST:PORT", help="running services to measure, such as an earlier release")


def client(options: argparse.Namespace) -> PhysDiffClient:
    if options.server:
        return PhysDiffClient(options.server)
    return PhysDiffClient.local(model=options.model, policy=options.policy)
