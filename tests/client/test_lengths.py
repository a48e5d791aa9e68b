"""What the client works out about a shot's length, with no services."""

import asyncio
from pathlib import Path

import pytest

from physdiff_client import Key, UnavailableError
from physdiff_client.sdk import batches, edits, requests
from physdiff_client.shot_list import folder, table
from physdiff_client.shot_list.run import Run


@pytest.mark.parametrize(
    ("move", "path", "gap"), [(False, None, 7), (True, None, 2), (True, [(2.2, 0)], 4), (False, [(-1.1, 0)], 9)]
)
def test_the_gap_between_clips_has_the_time_to_walk_it(make, move, path, gap):
    first = make.standing(30)
    shot = edits.between(first, first.moved((5.5, 0, 0)), move, {"prompt": "", "action": "", "path": path})
    assert (shot["keys"][1].at, shot["seconds"]) == (1 + gap, 2 + gap)


def test_only_what_a_request_states_is_counted(make):
    def stated(prompt="walk", **settings):
        return batches.stated_seconds(requests.generate(prompt, **settings))

    assert (stated(), stated(path=[(0, 500)])) == (0, 0)
    assert (stated(seconds=3, path=[(0, 1, 2)]), stated([("walk", 1), ("run", 4)])) == (3, 5)
    assert (stated(path=[(0, 1, 8), (0, 2)]), stated(keys=[Key(make.standing(30), at=6)])) == (8, 7)


def test_a_batch_holds_no_more_than_one_call_takes():
    assert list(batches.grouped([500, 400, 1, 1, 1, 1, 901], float, most=3)) == [[500, 400], [1, 1, 1], [1], [901]]


@pytest.mark.parametrize(("seconds", "calls"), [(450, 2), (451, 1)])
def test_a_shot_list_keeps_no_more_under_way_than_one_call_takes(tmp_path, monkeypatch, seconds, calls):
    started = []

    class Lost:
        async def _generate_batch(self, shots):
            started.append(shots)
            raise UnavailableError("lost")

    monkeypatch.chdir(tmp_path)
    (path := Path("shots.csv")).write_text("name,prompt,steps\na,walk,1\nb,walk,2\nc,walk,3")
    shots, failures = table.read(path, {"seconds": seconds}, ["npz"])
    with folder.opened(Path("out"), path, "") as output, pytest.raises(UnavailableError):
        run = Run(output, failures)
        assert run.plan(shots)
        asyncio.run(run.render(Lost()))
    assert len(started) == calls
