"""When to project, how often, and the sampler's other settings, on the text benchmark. Each against the default."""

from benchmarks.paper import samples, statistics
from benchmarks.paper.samples import Samples
from benchmarks.paper.unseen import QUALITY, Unseen
from physdiff_client import PhysDiffClient
from physdiff_client.sdk.settings import Settings

# Projecting at the last step alone, end:1, is the same as projecting once afterwards.
SCHEDULES = (
    "none",
    "end:1",
    "end:2",
    "end:4",
    "end:8",
    "post:2",
    "post:4",
    "uniform:4",
    "start:2,end:2",
    "end:4,space:3",
)
SETTINGS: dict[str, Settings] = {
    **{each: {"schedule": each} for each in SCHEDULES},
    "eta 1": {"schedule": samples.SCHEDULE, "eta": 1},
    **{f"guidance {weight}": {"schedule": samples.SCHEDULE, "guidance": weight} for weight in (1.5, 4)},
}
_COLUMNS = {name: QUALITY[name] for name in ("FID", "R-precision, top 3")} | {"Phys-Err": 2, "Without flight": 2}


def main() -> None:
    parser = samples.parser(__doc__, seeds=3)
    parser.add_argument("--only", nargs="+", choices=SETTINGS, metavar="NAME", help="these settings, and the default")
    options = parser.parse_args()
    chosen = {name: SETTINGS[name] for name in (samples.SCHEDULE, *(options.only or SETTINGS))}
    unseen = Unseen(options.data, options.cache)
    with PhysDiffClient.local(model=options.model, policy=options.policy) as client:
        maker = Samples(client, options.cache, options.model, options.policy)
        rows = {name: unseen.measure(maker, options.seeds, **settings) for name, settings in chosen.items()}
    failed = {name: sum(run["Failed"] for run in runs) for name, runs in rows.items()}
    default = rows.pop(samples.SCHEDULE)
    changes = {f"`{name}`": statistics.differences(runs, default) for name, runs in rows.items()}
    columns = _COLUMNS | {"Diversity": QUALITY["Diversity"], "Supported, %": 1}
    print(statistics.table({f"`{samples.SCHEDULE}`": default} | changes, columns))
    print("Failed:", failed)


if __name__ == "__main__":
    main()
