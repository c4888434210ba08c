"""The default fit against other solvers of the same objective, at alpha = 1."""

import argparse
from pathlib import Path

import sklearn
from peers import PEER_GAP, Ladder, Race, Run, Task
from problems import PROBLEMS
from timing import duration, header, row

QUICK = ("cats", "signs", "digits", "cancer", "tall", "sparse")


def compare(name: str, plot: Path | None) -> None:
    task = Task(*PROBLEMS[name]())
    race = Race(task)
    ours, arrived = race.ours(), race.peers(600)
    winner = min(arrived, key=arrived.__getitem__)
    others = [
        f"{peer} {duration(arrived[peer].time) if peer in arrived else 'stopped'}"
        for peer in task.peers()
        if peer != winner
    ]
    peer = arrived[winner]
    row(
        f"{name}, {task.X.shape[0]:,} x {task.X.shape[1]:,}",
        f"{duration(ours.time)}, {max(0, ours.gap):.0e}, {ours.megabytes:.0f} MB",
        f"{winner}: {duration(peer.time)}, {peer.gap:.0e}, {peer.megabytes:.0f} MB",
        f"{peer.time / ours.time:.3g}x",
        ", ".join(others),
    )
    if plot and name == "shirts":
        steps = [1, 3, 5, 7, 9, 11, 13, 15, 2000]
        curve = list(race.runs(Ladder("ours", steps, None, 600)))
        draw({**race.curves, "ours": curve}, plot)


def draw(curves: dict[str, list[Run]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    ax = figure.subplots()
    for name, ladder in curves.items():
        style = {"color": "black", "linewidth": 2.2} if name == "ours" else {}
        label = "GDLogisticRegression()" if name == "ours" else name
        times, gaps = [r.time for r in ladder], [max(r.gap, 1e-9) for r in ladder]
        ax.loglog(times, gaps, "o-", markersize=4, label=label, **style)
    ax.axhline(PEER_GAP, color="grey", linestyle=":", linewidth=1)
    ax.set(xlabel="Seconds", ylabel="Objective above the optimum (relative)")
    ax.set_title("Fashion-MNIST, shirts against the rest", loc="left")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right center")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", help=f"any of {', '.join(PROBLEMS)}")
    parser.add_argument("--quick", action="store_true", help="the six small problems")
    parser.add_argument("--plot", type=Path, help="where to draw the shirts' curves")
    options = parser.parse_args()
    print(f"scikit-learn {sklearn.__version__}. Cells are time, gap, memory beyond X.")
    header("Problem", "Ours", "Fastest peer", "Ratio", "Other peers")
    for name in options.problems or (QUICK if options.quick else PROBLEMS):
        compare(name, options.plot)


if __name__ == "__main__":
    main()
