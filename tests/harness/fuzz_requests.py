"""Sends generated bad requests to the three real services, and lists every answer that is not clean.

A clean answer is a finite, valid result whose report lists each constraint, or a refusal in one line that starts with
a field of the request. It comes within SECONDS, and no service's peak memory grows by more than GROWTH_MIB.
"""

import argparse
import contextlib
import itertools
import math
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

import grpc
import numpy as np
from google.protobuf import message_factory
from google.protobuf.descriptor import Descriptor, MethodDescriptor
from google.protobuf.message import Message
from tests.harness import fuzz_messages

from physdiff import wire
from physdiff.serving.channels import open_channel
from physdiff.serving.credentials import Credentials
from physdiff.v1 import diffusion_pb2, motion_pb2, orchestrator_pb2, physics_pb2
from physdiff_client.local import LocalServices

SECONDS, GROWTH_MIB = 60, 500

_FILES = {"orchestrator": orchestrator_pb2, "diffusion": diffusion_pb2, "physics": physics_pb2}
_METHODS = {
    method.input_type.full_name: (name, method)
    for name, module in _FILES.items()
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
_LEAK = re.compile(r'Traceback|File "|\.py\b|site-packages|\n')


@dataclass
class Tally:
    refused: Counter[str] = field(default_factory=Counter)  # by call
    served: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    slowest_s: float = 0.0


class Caller:
    def __init__(self, addresses: Mapping[str, str]) -> None:
        self._channels = {name: open_channel(address, Credentials()) for name, address in addresses.items()}
        (described,) = self.call(diffusion_pb2.DescribeRequest())
        self.valid = list(fuzz_messages.valid(described.model))

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()

    def call(self, request: Message, data: bytes | None = None) -> list[Any]:
        """The replies to a request, or to `data` in its place."""
        service, method = _METHODS[request.DESCRIPTOR.full_name]
        reply = message_factory.GetMessageClass(method.output_type)
        path = f"/{method.containing_service.full_name}/{method.name}"
        send: Any = self._channels[service].unary_stream(path, None, reply.FromString)
        return list(send(request.SerializeToString() if data is None else data, timeout=SECONDS))

    def run(self, cases: Iterable[tuple[str, Message, bytes]], refusals: float = math.inf) -> Tally:
        """Until so many have been refused."""
        tally = Tally()
        for label, like, data in cases:
            service, method = _METHODS[like.DESCRIPTOR.full_name]
            name, start = f"{service} {method.name}", time.perf_counter()
            try:
                replies = self.call(like, data)
            except grpc.RpcError as error:
                tally.refused[name] += 1
                faults = list(_in_refusal(method, error.code(), error.details() or ""))
            else:
                tally.served[name] += 1
                faults = [fault for reply in replies for fault in _in_result(reply)]
                if isinstance(like, orchestrator_pb2.GenerateRequest):
                    faults += _unreported(like.FromString(data), replies[0].motion.report)
            tally.slowest_s = max(tally.slowest_s, time.perf_counter() - start)
            tally.faults += [f"{label}, {name}: {fault}" for fault in faults]
            if tally.refused.total() >= refusals:
                break
        return tally

    def damaged(self, seed: int) -> Iterator[tuple[str, Message, bytes]]:
        for n in itertools.count():
            rng = Random(label := f"damaged {seed}/{n}")
            yield label, (request := rng.choice(self.valid)), fuzz_messages.damaged(request, rng)


def directed(seed: int, count: int) -> Iterator[tuple[str, Message, bytes]]:
    for n in range(count):
        request = fuzz_messages.directed(Random(label := f"directed {seed}/{n}"))
        yield label, request, request.SerializeToString()


def _fields(message: Descriptor) -> set[str]:
    """With those of the settings inside it. A motion's own fields follow the name of the field that holds it."""
    inner = (each.message_type for each in message.fields if each.message_type and each.message_type.name != "Motion")
    return {each.name for each in message.fields}.union(*map(_fields, inner))


def _in_refusal(method: MethodDescriptor, code: grpc.StatusCode, details: str) -> Iterator[str]:
    named = re.split(r"[:.\[]", details)[0]
    clean = {
        grpc.StatusCode.INVALID_ARGUMENT: named in {"request", *_fields(method.input_type)},
        grpc.StatusCode.FAILED_PRECONDITION: named in ("model", "policy"),
        grpc.StatusCode.OUT_OF_RANGE: "cannot follow the motion at" in details,
    }
    if not clean.get(code) or _LEAK.search(details):
        yield f"{code.name}: {details[:300]}"


def _in_result(message: Any) -> Iterator[str]:
    if isinstance(message, motion_pb2.Motion) and message.root_m:
        try:
            wire.motion_from_proto(message)
        except ValueError as error:
            yield f"the result is not valid: {error}"
    for each, value in message.ListFields():
        for item in value if each.is_repeated else [value]:
            if each.message_type:
                yield from _in_result(item)
            elif each.name == "features" or isinstance(item, float):
                numbers = np.frombuffer(item, "<f4") if isinstance(item, bytes) else item
                yield from [] if np.isfinite(numbers).all() else [f"{each.name} is not finite"]


def _unreported(request: orchestrator_pb2.GenerateRequest, report: motion_pb2.Report) -> list[str]:
    """Of the untimed waypoints, the worst is enough."""
    reported = {each.name for each in report.constraints}
    wanted = [{f"keys[{n}]"} for n in range(len(request.keys))]
    wanted += [{"start"}] * request.HasField("start")
    wanted += [{"start.heading_degrees"}] * request.start.HasField("heading_degrees")
    wanted += [{f"path[{n}]"} for n, each in enumerate(request.path) if each.HasField("at_seconds")]
    wanted += [{f"path[{n}]" for n, each in enumerate(request.path) if not each.HasField("at_seconds")}]
    return [f"the report leaves out {min(names)}" for names in wanted if names and not names & reported]


def peaks_mib(pids: Mapping[str, int]) -> dict[str, float]:
    """Each process's highest resident memory so far, on Linux."""
    texts = {name: Path(f"/proc/{pid}/status").read_text() for name, pid in pids.items()}
    return {name: int(text.partition("VmHWM:")[2].split()[0]) / 1024 for name, text in texts.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refusals", type=int, default=10_000, help="go on until so many damaged requests are refused")
    parser.add_argument("--directed", type=int, default=2000, help="shots with awkward keys and paths")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    services = LocalServices()
    with contextlib.closing(Caller(services.addresses)) as caller:
        for request in caller.valid:
            caller.call(request)
        before, faults = peaks_mib(services.pids), []
        tallies = {
            "Damaged": caller.run(caller.damaged(options.seed), options.refusals),
            "Directed": caller.run(directed(options.seed, options.directed)),
        }
        for request in caller.valid:
            caller.call(request)
    print("| Requests | Call | Refused | Served |\n" + "|---" * 4 + "|")
    for kind, tally in tallies.items():
        for name in sorted(tally.refused + tally.served):
            print(f"| {kind} | {name} | {tally.refused[name]} | {tally.served[name]} |")
        faults += tally.faults
    print(f"\nSlowest answer: {max(tally.slowest_s for tally in tallies.values()):.1f} s")
    for name, peak in peaks_mib(services.pids).items():
        print(line := f"{name}: peak memory grew by {peak - before[name]:.0f} MiB")
        faults += [line] * (peak - before[name] > GROWTH_MIB)
    print(f"{len(faults)} faults", *faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
