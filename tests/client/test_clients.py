import asyncio
import inspect
import socket
import subprocess
from contextlib import ExitStack

import pytest
from grpc import StatusCode
from numpy.testing import assert_array_equal

from physdiff import limits
from physdiff_client import (
    AsyncPhysDiffClient,
    CannotFollowError,
    DeadlineExceededError,
    InvalidInputError,
    OverloadedError,
    PhysDiffClient,
    UnavailableError,
)
from physdiff_client.local import module_command
from physdiff_client.sdk import connection

QUICK = {"seconds": 0.5, "steps": 3, "schedule": "none"}
GONE, FULL = (StatusCode.UNAVAILABLE, "Socket closed"), (StatusCode.UNAVAILABLE, "overloaded: no room")


@pytest.fixture(params=["blocking", "async"])
def call(request):
    """Calls one method of a new client."""

    def blocking(target, method, *arguments, timeout=None, **keywords):
        with PhysDiffClient(target, timeout=timeout) as client:
            return getattr(client, method)(*arguments, **keywords)

    async def waiting(target, method, *arguments, timeout=None, **keywords):
        async with AsyncPhysDiffClient(target, timeout=timeout) as client:
            return await getattr(client, method)(*arguments, **keywords)

    return blocking if request.param == "blocking" else lambda *given, **named: asyncio.run(waiting(*given, **named))


def test_both_clients_have_the_same_methods():
    names = {name for name in dir(PhysDiffClient) if not name.startswith("_")}
    assert names == {name for name in dir(AsyncPhysDiffClient) if not name.startswith("_")}
    for name in names - {"target", "timeout", "hardware"}:
        blocking, waiting = getattr(PhysDiffClient, name), getattr(AsyncPhysDiffClient, name)
        assert inspect.signature(blocking) == inspect.signature(waiting) and not inspect.iscoroutinefunction(blocking)


def test_the_async_client_gives_what_the_blocking_one_does(client, walk):
    waiting, seen = AsyncPhysDiffClient(client.target), []  # made outside any event loop

    async def progress(done, total):
        await asyncio.sleep(0)
        seen.append((done, total))

    async def main():
        async with waiting:
            one = await waiting.generate("a person waves", seed=1, on_progress=progress, **QUICK)
            assert_array_equal(one.joints, client.generate("a person waves", seed=1, **QUICK).joints)
            many, projected, actions = await asyncio.gather(
                waiting.generate_many(["walk", "run"], seed=5, **QUICK), waiting.project(walk), waiting.actions()
            )
            assert [motion.recipe.seed for motion in many] == [5, 6] and actions == client.actions()
            assert projected.frames == walk.frames
            with pytest.raises(InvalidInputError, match=r"^steps"):
                await waiting.generate("walk", steps=0)

    asyncio.run(main())
    assert seen == [(1, 3), (2, 3), (3, 3)]


def test_the_async_client_starts_and_stops_local_services(walk):
    async def main():
        async with await AsyncPhysDiffClient.local(diffusion=False) as client:
            assert (await client.project(walk)).report.status != "kinematic" and client.hardware
        return client.target

    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", int(asyncio.run(main()).rpartition(":")[2]))) != 0


def test_a_broken_stream_resumes_with_its_seeds_and_without_the_results_that_arrived(call, relay):
    breaks = {1: lambda sent: len(sent) == 2, 2: lambda sent: "result" in sent}
    relay.fault = lambda _, sent: breaks.get(len(relay.requests), lambda _: False)(sent) and GONE
    seen = []
    motions = call(relay.target, "generate_many", ["walk"] * 3, on_progress=lambda *n: seen.append(n), **QUICK)
    seeds = [motion.recipe.seed for motion in motions]
    assert [[each.seed for each in batch.requests] for batch in relay.requests] == [seeds, seeds, seeds[1:]]
    assert len(set(seeds)) == 3 and len(set(relay.ids)) == 1 and seen == [(1, 3), (2, 3), (3, 3)]


def test_overload_is_waited_out_even_at_first_contact(call, relay, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_CONTACT_S", 0)
    relay.fault = lambda *_: len(relay.requests) < 5 and FULL
    assert call(relay.target, "generate", "walk", **QUICK).frames == 15 and len(relay.requests) == 5


def test_retries_end(call, relay, monkeypatch):
    relay.fault = lambda *_: FULL
    with pytest.raises((OverloadedError, DeadlineExceededError)):
        call(relay.target, "generate", "walk", timeout=0.5)
    monkeypatch.setattr(connection, "PATIENCE_S", 0.2)
    with pytest.raises(OverloadedError, match="no room"):
        call(relay.target, "generate", "walk")


def test_other_errors_are_not_tried_again(call, relay):
    relay.fault = lambda *_: (StatusCode.OUT_OF_RANGE, "fell at 1 s")
    with pytest.raises(CannotFollowError, match="fell at 1 s"):
        call(relay.target, "generate", "walk")
    assert len(relay.requests) == 1


def test_a_wrong_address_is_not_waited_for(call, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_CONTACT_S", 0.1)
    monkeypatch.setattr(connection, "pauses", lambda _: (0.05 if n < 5 else pytest.fail() for n in range(9)))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UnavailableError, match=f"{target} is unavailable.*refused"):
            call(target, "actions", timeout=600)


def test_a_server_that_answered_is_waited_for_whatever_its_words(call, relay, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_CONTACT_S", 0)
    relay.fault = lambda *_: len(relay.requests) < 4 and (StatusCode.UNAVAILABLE, "failed to connect")
    assert call(relay.target, "generate", "walk", **QUICK).frames == 15


@pytest.mark.parametrize("count", [5, limits.MAX_BATCH + 5])
def test_a_bad_prompt_among_many_is_named_before_any_motion_is_made(relay, count):
    results = []
    relay.fault = lambda _, sent: "result" in sent and results.append(sent)
    prompts = ["walk"] * (count - 2) + ["w" * 501, "walk"]
    with PhysDiffClient(relay.target) as client, pytest.raises(InvalidInputError, match="501 characters") as refusal:
        client.generate_many(prompts, **QUICK)
    assert str(refusal.value).startswith(f"prompts[{count - 2}]: ") and refusal.value.index == count - 2
    assert not results


def test_a_bad_setting_is_not_blamed_on_a_prompt(client):
    with pytest.raises(InvalidInputError, match=r"^steps: "):
        client.generate_many(["walk", "run"], steps=0)


def test_a_batch_that_the_server_finds_too_long_is_split(relay):
    too_long = StatusCode.INVALID_ARGUMENT, "path: is more than one call takes"
    relay.fault, seen = lambda request, _: len(request.requests) > 2 and too_long, []
    with PhysDiffClient(relay.target) as client:
        motions = client.generate_many(["walk"] * 5, seed=3, on_progress=lambda *n: seen.append(n), **QUICK)
    assert [motion.recipe.seed for motion in motions] == [3, 4, 5, 6, 7] and seen == [(n, 9) for n in range(1, 10)]


@pytest.mark.parametrize(
    ("method", "arguments", "field"),
    [
        ("extend", {"prompt": []}, "prompt"),
        ("extend", {"prompt": None}, "prompt"),
        ("extend", {"prompt": [("walk", "2")]}, "prompt"),
        ("extend", {"seconds": "2"}, "seconds"),
        ("between", {"path": [1, 2]}, "path"),
        ("regenerate", {"during": (1,)}, "during"),
        ("regenerate", {"during": 1}, "during"),
        ("remake", {}, "recipe"),
    ],
)
def test_an_edit_refuses_a_wrong_type_by_its_field(walk, method, arguments, field):
    clips = [walk] * (2 if method == "between" else 1)
    with PhysDiffClient("127.0.0.1:0") as client, pytest.raises(InvalidInputError) as refusal:
        getattr(client, method)(*clips, **arguments)
    assert refusal.value.field == field


def test_an_error_in_the_callback_cancels_the_call(call, relay):
    with pytest.raises(ZeroDivisionError):
        call(relay.target, "generate", "walk", seconds=30, steps=1000, on_progress=lambda *_: 1 / 0)
    assert relay.abandoned.wait(30)


def test_cancelling_a_task_cancels_its_call(relay):
    async def main():
        async with AsyncPhysDiffClient(relay.target) as client:
            task = asyncio.create_task(
                client.generate("walk", seconds=30, steps=1000, on_progress=lambda *_: task.cancel())
            )
            with pytest.raises(asyncio.CancelledError):
                await task
            assert await asyncio.to_thread(relay.abandoned.wait, 30)
            assert (await client.generate("walk", **QUICK)).frames == 15

    asyncio.run(main())


def test_a_call_outlives_its_orchestrator(call, services, client):
    workers = [f"--{name}={services.addresses[name]}" for name in ("diffusion", "physics")]
    with ExitStack() as stack:

        def start(port):
            arguments = [*module_command("orchestrator"), "serve", f"--port={port}", "--log-level=warning", *workers]
            process = stack.enter_context(subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process

        first = start(0)
        target = next(line for line in first.stdout if " ready on " in line).split()[-1]

        def restart(done, _):
            if done == 1:
                first.kill()
                first.wait()
                start(target.rpartition(":")[2])

        settings = QUICK | {"steps": 100}
        motion = call(target, "generate", "walk", on_progress=restart, **settings)
    assert_array_equal(motion.joints, client.generate("walk", seed=motion.recipe.seed, **settings).joints)
