"""When to project, how often, and the sampler's other settings, on the text benchmark. Each against the default."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.paper import samples, statistics
from benchmarks.paper.samples import Samples
from benchmarks.paper.statistics import Scores
from benchmarks.paper.unseen import QUALITY, Unseen
from physdiff_client import PhysDiffClient
from physdiff_client.sdk.settings import Settings

SCHEDULES = ("none", "uniform:4", "start:2,end:2", "end:4,space:3")
# Projecting at the last step alone is the same as projecting once afterwards.
IN_THE_LOOP = {1: "end:1", 2: "end:2", 4: "end:4", 8: "end:8"}
AFTERWARDS = {1: "end:1", 2: "post:2", 4: "post:4"}
SETTINGS: dict[str, Settings] = {
    **{each: {"schedule": each} for each in (*SCHEDULES, *IN_THE_LOOP.values(), *AFTERWARDS.values())},
    "eta 1": {"schedule": samples.SCHEDULE, "eta": 1},
    **{f"guidance {weight}": {"schedule": samples.SCHEDULE, "guidance": weight} for weight in (1.5, 4)},
}
_COLUMNS = {name: QUALITY[name] for name in ("FID", "R-precision, top 3")} | {"Phys-Err": 2, "Without flight": 2}


def plot(rows: dict[str, list[Scores]]) -> Figure:
    """Intervals are of the difference from one projection, seed by seed."""
    figure = Figure((12, 3), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(_COLUMNS)), _COLUMNS, strict=True):
        for label, series in ("in the loop, end:N", IN_THE_LOOP), ("afterwards, post:N", AFTERWARDS):
            changes = (statistics.differences(rows[each], rows[series[1]]) for each in series.values())
            means, halves = zip(*(statistics.interval([run[measure] for run in runs]) for runs in changes), strict=True)
            axes.errorbar(list(series), means, halves, label=label, marker="o", capsize=3)
        axes.set(title=measure, xlabel="projections, N", xticks=list(IN_THE_LOOP))
    figure.axes[0].set_ylabel("change from one projection")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def main() -> None:
    parser = samples.parser(__doc__, seeds=3)
    parser.add_argument("--plot", type=Path, default=Path("docs/projections.png"))
    options = parser.parse_args()
    unseen = Unseen(options.data, options.cache)
    with PhysDiffClient.local(model=options.model, policy=options.policy) as client:
        maker = Samples(client, options.cache, options.model, options.policy)
        rows = {name: unseen.measure(maker, options.seeds, **settings) for name, settings in SETTINGS.items()}
    plot(rows).savefig(options.plot, dpi=90)
    failed = {name: sum(run["Failed"] for run in runs) for name, runs in rows.items()}
    default = rows.pop(samples.SCHEDULE)
    changes = {f"`{name}`": statistics.differences(runs, default) for name, runs in rows.items()}
    columns = _COLUMNS | {"Diversity": QUALITY["Diversity"], "Supported, %": 1}
    print(statistics.table({f"`{samples.SCHEDULE}`": default} | changes, columns))
    print("Failed:", failed)


if __name__ == "__main__":
    main()
