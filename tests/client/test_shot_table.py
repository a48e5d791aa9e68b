import random

import pytest

from physdiff.errors import InvalidInputError
from physdiff.motion.report import Segment, Waypoint
from physdiff_client.shot_list import table


@pytest.fixture
def read(tmp_path):
    def read(content, kinds=("npz",), **defaults):
        (tmp_path / "s.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return table.read(tmp_path / "s.csv", defaults, kinds)

    return read


def given(shot):
    return {name: value for name, value in shot.arguments.items() if value not in (None, "")}


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ('name,prompt,seconds,seed,insist\nsc1/a,"a café bow, deep",1.5,1234567,yes\n', 2),
        (
            "\ufeffName, PROMPT ,Seconds,Seed,Insist,,\r\n,,,\r\n"
            'sc1\\a,"a café bow,\r\ndeep",1.5,1234567.0,TRUE,,\r\n,,,\r\n',
            3,
        ),
        ("sep=;\r\nseed;insist;name;seconds;prompt\r\n1.234.567;1;sc1/a;1,5;a café bow, deep", 2),
        ("sep=|\nname|prompt|seconds|seed|insist\nsc1/a|a café bow, deep|1.5|1,234567E+06|x", 2),
        ("Reel 1\r\rname\tprompt\tseconds\tseed\tinsist\r sc1/a \ta café\u00a0bow, deep\t1,50\t1234567,00\ty\r", 4),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(read, text, row):
    (shot,), failures = read(text)
    assert (shot.rows, shot.outputs, failures) == ((row,), ("sc1/a.npz",), [])
    assert given(shot) == {"prompt": "a café bow, deep", "seconds": 1.5, "seed": 1234567, "insist": True}


def test_options_fill_empty_cells_and_formats_fill_bare_names(read):
    text = "name,prompt,seconds,insist,seed\na.v2,,,,\nb.GLB,run,1,no,9223372036854775807"
    (a, b), _ = read(text, ["bvh", "amass"], action="jump", seconds=3, insist=True)
    assert given(a) == {"action": "jump", "seconds": 3, "insist": True} and a.outputs == ("a.v2.bvh", "a.v2.amass.npz")
    assert given(b) == {"prompt": "run", "seconds": 1, "insist": False, "seed": 2**63 - 1} and b.outputs == ("b.GLB",)


def test_numbered_parts_are_a_timeline_in_any_order(read):
    (shot, _), _ = read("name,part,prompt,action,seconds,seed\na,2,,jump,,7\nb,,run\nA,1,walk,,4", seconds=2)
    assert given(shot) == {"prompt": [Segment(4, "walk"), Segment(2, action="jump")], "seed": 7}
    assert (shot.rows, shot.seconds) == ((2, 4), 6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        *(
            (f"{name},walk", "row 3 .*name: ")
            for name in ("../a", "/a", "C:\\a", "a/", ".physdiff/a", "a\x1b", "..\\a")
        ),
        (",walk", "row 3: name: is empty"),
        ("a.blend,walk", "cannot write 'blend'"),
        ("a.gif,walk,,61", "at most 60 s"),
        ("a,", "needs one of prompt"),
        ("a,walk,jump", "needs only one of prompt"),
        ("a,walk,,0:05", "seconds: must be a number"),
        ("a,walk,,nan", "seconds: must be a number"),
        ("a,walk,,,1.23E+15", r"seed: the spreadsheet dropped digits from 1.23E\+15"),
        ("a,walk,,,1.234", "seed: 1.234 may be in thousands"),
        ("a,walk,,,1.5", "seed: must be a whole number"),
        ("a,walk,,,9223372036854775808", "seed: must be a whole number below"),
        ("a,walk,,,,,more", "needs quotes"),
        ("a,walk\nA,run", "rows 3, 4 .*have the same name"),
        ("a,walk,,,,1\na,run,,,,1", "parts must be numbered"),
        ("a,walk,,,,2", "parts must be numbered"),
        ("a,walk,,,1,1\na,run,,,2,2", "in row 4: seed: differs"),
    ],
)
def test_a_bad_row_fails_alone_with_its_cause(read, rows, message):
    (good,), (failure,) = read(f"name,prompt,action,seconds,seed,part\ngood,walk\n{rows}")
    assert good.name == "good"
    with pytest.raises(InvalidInputError, match=message):
        raise InvalidInputError(str(failure))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("shot,prompt\na,walk", "needs a header row with the columns name and prompt or action"),
        ("name,prompt,secnods\na,walk,2", "'secnods' is nearly 'seconds'"),
        ("name,prompt,Seconds (s)\na,walk,2", "is nearly 'seconds'"),
        ("name,prompt\na,walk".encode("utf-16"), "line 1 is not UTF-8"),
        pytest.param("name,prompt" + "\n" * table.MAX_BYTES, "is larger than 16 MiB", id="large"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InvalidInputError, match=f"s.csv: .*{message}"):
        read(content)


def test_other_columns_are_named_and_ignored(read):
    with pytest.warns(UserWarning, match="ignoring notes"):
        assert given(read("name,prompt,Notes\na,walk,approved")[0][0]) == {"prompt": "walk"}


def test_cells_may_name_files_beside_the_list(read, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/room.json").write_text('[{"center_m": [0, 0.2, 1], "size_m": [1, 0.4, 1]}]')
    (tmp_path / "set/in.csv").write_text("x,z,heading\n0,1,\n0,2,180")
    text = "name,prompt,scene,path,root,direction\na,sit,set/room.json,set\\in.csv,In place"
    (a, b), (failure,) = read(text + "\nb,run,none,,,-90\nc,run,x.json")
    assert (len(a.arguments["scene"]), a.root, b.root) == (1, "in-place", "hips")
    assert a.arguments["path"] == [Waypoint(0, 1), Waypoint(0, 2, None, 180)]
    assert given(b) == {"prompt": "run", "scene": (), "direction": -90} and "x.json: no such file" in str(failure)


def test_a_crews_notes_under_one_of_our_headings_are_ignored(read):
    with pytest.warns(UserWarning, match="ignoring scene, direction, director, speed;"):
        (shot,), _ = read("name,prompt,Scene,Direction,Director,Speed\na,walk,12a,look sad,Ana,slow")
    assert given(shot) == {"prompt": "walk"}


@pytest.mark.filterwarnings("ignore")
def test_damaged_lists_give_only_clean_errors(read):
    rng, outcomes = random.Random(0), set()
    pieces = [*'",;\t\n\r\0./\\-e9', "1e999", "9" * 50, "sep=", "..", "٣", "part", "\ufeff"]
    for _ in range(1500):
        text = list(
            'name,part,prompt,seconds,seed,steps,insist\na,1,"walk",1.5,3,4,no\na,2,run,2,,,\nb/c.bvh,,jump,,,,'
        )
        for _ in range(rng.randint(1, 4)):
            text[rng.randrange(len(text))] = rng.choice(pieces)
        try:
            shots, failures = read("".join(text))
        except InvalidInputError:
            outcomes.add("refused")
        else:
            outcomes.add(bool(failures))
            assert not any(out.startswith("/") or ".." in out.split("/") for shot in shots for out in shot.outputs)
    assert outcomes == {"refused", True, False}
