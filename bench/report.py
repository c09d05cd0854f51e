"""The benchmark's table and chart. Run it alone to rewrite the docs' from bench/results."""

import importlib.util
import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Row = dict[str, Any]

RESULTS = Path(__file__).parent / "results"
CHART = Path(__file__).parent.parent / "docs" / "performance" / "benchmark.svg"
# The groups that memory bandwidth bounds.
STREAMING = ("cell", "row")
PAGE = CHART.with_name("expressions.md")
PAGE_MARK = "<!-- bench/report.py writes what follows. -->\n"


def best_peer(row: Row) -> tuple[str, float] | None:
    """The fastest of those whose result was right."""
    times = [(name, peer["ms"]) for name, peer in row["peers"].items() if peer["correct"]]
    return min(times, key=lambda entry: entry[1], default=None)


def heading() -> str:
    return (
        f"{'workload':16}{'ms':>10}{'floor':>10}{'x floor':>9}  {'best peer':14}{'ms':>10}"
        f"{'speed-up':>10}{'compile ms':>12}{'cached ms':>11}"
    )


def table_line(row: Row) -> str:
    line = f"{row['name']:16}{row['ms']:10.4g}{row['floor_ms']:10.3g}"
    line += f"{row['ms'] / row['floor_ms']:9.2f}  " if row["group"] in STREAMING else f"{'':11}"
    best = best_peer(row)
    line += f"{best[0]:14}{best[1]:10.4g}{best[1] / row['ms']:10.2f}" if best else f"{'none':34}"
    line += f"{row['compile_ms']:12.1f}{row['cached_ms']:11.1f}"
    wrong = [name for name, peer in row["peers"].items() if not peer["correct"]]
    wrong += [] if row["correct"] else ["LANEFUSE"]
    return line + (f"  inaccurate: {', '.join(wrong)}" if wrong else "")


def summary(rows: Sequence[Row]) -> str:
    lines = []
    for group in dict.fromkeys(row["group"] for row in rows):
        speed_ups = [
            best[1] / row["ms"]
            for row in rows
            if row["group"] == group and (best := best_peer(row))
        ]
        if speed_ups:
            mean = statistics.geometric_mean(speed_ups)
            lines.append(f"{group} group: {mean:.2f}x the best peer (geometric mean)")
            over_any = statistics.geometric_mean(
                min(peer["ms"] for peer in row["peers"].values()) / row["ms"]
                for row in rows
                if row["group"] == group and row["peers"]
            )
            if f"{over_any:.2f}" != f"{mean:.2f}":
                lines[-1] += f"; {over_any:.2f}x if inaccurate peers count"
    return "\n".join(lines)


def import_line(run: Row) -> str:
    return f"import lanefuse: {run['import_ms']:.0f} ms"


def page_section(run: Row) -> str:
    rows = run["workloads"]
    lines = [heading(), *map(table_line, rows), "", summary(rows), import_line(run)]
    return titled(run["description"], run, lines)


def titled(title: str, run: Row, lines: Sequence[str]) -> str:
    """A table for the docs, with the conditions of its run."""
    peers = ", ".join(" ".join(entry) for entry in run["peers"].items())
    table = "\n".join(lines)
    return (
        f"\n### {title}\n\n"
        f"Read bandwidth {run['read_bytes_per_second'] / 1e9:,.0f} GB/s; {peers}; {run['date']}."
        f"\n\n```\n{table}\n```\n"
    )


def publish() -> None:
    runs = [json.loads(path.read_text()) for path in sorted(RESULTS.glob("*.json"), reverse=True)]
    introduction = PAGE.read_text().partition(PAGE_MARK)[0]
    PAGE.write_text(introduction + PAGE_MARK + "".join(map(page_section, runs)))
    if importlib.util.find_spec("matplotlib"):
        draw_chart(runs)
    else:
        print("The chart was not redrawn, since matplotlib is missing.")


def draw_chart(runs: Sequence[Row]) -> None:
    """One panel for each device: the times over their floors."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lanefuse"})
    figure = Figure(figsize=(4.8 * len(runs), 5.4), layout="constrained")
    for panel, run in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        rows = [row for row in run["workloads"] if row["group"] in STREAMING and best_peer(row)]
        series = [
            ("Lanefuse", "#1f6feb", -0.2, [row["ms"] for row in rows]),
            ("best peer", "#afb8c1", 0.2, [best[1] for row in rows if (best := best_peer(row))]),
        ]
        for label, colour, shift, times in series:
            ratios = [ms / row["floor_ms"] for ms, row in zip(times, rows, strict=True)]
            places = [place + shift for place in range(len(rows))]
            bars = panel.barh(places, ratios, 0.4, color=colour, label=label)
            panel.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
        panel.set_yticks(range(len(rows)), [row["name"] for row in rows])
        panel.invert_yaxis()
        panel.margins(x=0.12)
        panel.set_title(run["description"], fontsize=9)
        panel.set_xlabel("time over the memory floor (lower is better)")
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(CHART, metadata={"Date": None})


if __name__ == "__main__":
    publish()
