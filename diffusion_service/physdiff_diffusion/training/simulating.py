"""Physics in training: a physics service's simulation replaces a dataset's motion, where it stays true to that.

The denoiser then draws motion that the simulated body can follow as it is.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import grpc
import numpy as np
from tqdm import tqdm

from physdiff import limits, training, wire
from physdiff.errors import OverloadedError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.serving import channels
from physdiff.serving.credentials import Credentials
from physdiff.serving.status import error_from_status
from physdiff.v1 import physics_pb2, physics_pb2_grpc
from physdiff_diffusion.data.dataset import Dataset
from physdiff_diffusion.models.native import features

_FRAMES_PER_CALL = features.frames(240)
_LONGEST_FRAMES = features.frames(limits.MAX_SECONDS - 240)  # of one stretch, so that a call stays within the limit
_LEVEL_M = 0.1  # less than a step; a model's samples never keep the floor exactly still
_NEAR_M = 0.035  # a span's mean joint error, past which the simulation is another performance


class _Simulation(NamedTuple):
    rows: np.ndarray  # (frames, COLUMNS)
    errors_m: np.ndarray  # (frames,) the joints' mean distance from the original; infinite where the body had help


def simulated(data: Dataset, target: str, helped_odds: float = 1.0) -> Dataset:
    """The spans that the body follows closely with no help show its simulation. The others stay as they were.

    Those others' odds are multiplied by `helped_odds`. Exact loops and stairs are not tried, as they would not stay so.
    """
    calls = list(_calls(list(_stretches(data))))
    inputs = ([data.features[stretch] for stretch in call] for call in calls)
    with training.process_pool() as pool:
        answers = tqdm(pool.map(partial(_simulate, target), inputs), "Simulating", len(calls), leave=False)
        rows, errors_m = data.features.copy(), np.full(len(data.features), np.inf)
        for call, simulations in zip(calls, answers, strict=True):
            for stretch, simulation in zip(call, simulations, strict=True):
                rows[stretch], errors_m[stretch] = simulation

    means_m = np.array([errors_m[span["start"] :][: span["length"]].mean() for span in data.spans])
    followed = means_m <= _NEAR_M
    print(f"Simulated motion replaces {data.odds[followed].sum():.0%} of what is drawn", flush=True)
    spans, odds = data.spans.copy(), data.odds * np.where(followed, 1, helped_odds)
    spans["start"][followed] += len(rows)
    return replace(data, features=np.concatenate([data.features, rows]), spans=spans, odds=odds / odds.sum())


def _stretches(data: Dataset) -> Iterator[slice]:
    """The rows that overlapping spans cover together, on level ground. Each lies within one motion."""
    spans = np.sort(data.spans[data.spans["period"] == 0], order="start")
    stops = np.maximum.accumulate(spans["start"] + spans["length"])
    firsts = np.flatnonzero(spans["start"] >= np.append(0, stops[:-1])[: len(spans)])
    for first, following in zip(firsts, [*firsts[1:], len(spans)], strict=False):
        stretch = slice(spans["start"][first], stops[following - 1])
        is_level = np.ptp(np.cumsum(data.features[stretch, features.RISE])) < _LEVEL_M
        if is_level and stretch.stop - stretch.start <= _LONGEST_FRAMES:
            yield stretch


def _calls(stretches: Sequence[slice]) -> Iterator[list[slice]]:
    call: list[slice] = []
    for stretch in stretches:
        call.append(stretch)
        if len(call) == limits.MAX_BATCH or sum(each.stop - each.start for each in call) >= _FRAMES_PER_CALL:
            yield call
            call = []
    if call:
        yield call


def _simulate(target: str, stretches: Sequence[np.ndarray]) -> list[_Simulation]:
    motions = [features.decode(rows) for rows in stretches]
    return [
        _Simulation(rows, np.full(len(rows), np.inf))
        if projection.failure
        else _compared(wire.motion_from_proto(projection.motion), motion)
        for rows, motion, projection in zip(stretches, motions, _project(target, motions), strict=True)
    ]


def _compared(result: Motion, original: Motion) -> _Simulation:
    assert result.report
    errors_m = np.linalg.norm(result.joints - original.joints, axis=-1).mean(axis=1)
    for start_s, end_s in result.report.helped_ranges:
        errors_m[features.frames(start_s) : features.frames(end_s) + 1] = np.inf
    return _Simulation(features.encode(result), errors_m)


def _project(target: str, motions: Sequence[Motion]) -> Sequence[physics_pb2.Projection]:
    """It waits for as long as the service is busy."""
    request = physics_pb2.PhysicsServiceProjectRequest(motions=map(wire.motion_to_proto, motions), skip_search=True)
    credentials, pauses = Credentials.from_environment(), channels.pauses(math.inf)
    while True:
        try:
            metadata = channels.call_metadata(credentials, channels.new_request_id())
            return _stub(target).Project(request, metadata=metadata).projections
        except grpc.RpcError as failure:
            error = error_from_status(failure, f"--physics: {target}")
        if not isinstance(error, OverloadedError):
            raise error
        time.sleep(next(pauses))


@cache
def _stub(target: str) -> physics_pb2_grpc.PhysicsServiceStub:
    """One for each process, so that its calls go to the replicas in turn. A new channel would take the first."""
    return physics_pb2_grpc.PhysicsServiceStub(channels.open_channel(target, Credentials.from_environment()))


def check(target: str) -> None:
    """Raise now, and not after the data is prepared, if no physics service answers."""
    _project(target, [Motion(np.ones((2, 3)), np.tile(quat.IDENTITY, (2, sk.JOINTS, 1)))])
