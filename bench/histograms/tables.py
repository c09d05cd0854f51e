"""The histogram benchmark's table and summary, and their section of the docs."""

import json
import statistics
from collections.abc import Sequence

import report
from report import Row, best_peer

RESULTS = report.RESULTS / "histograms"
PAGE = report.PAGE.with_name("histogram-grid.md")
BEGIN_MARK = "<!-- bench/run_histograms.py writes from here. -->\n"
END_MARK = "<!-- It writes as far as here. -->\n"
# The most bins of the grid whose counts fit an H100's local memory.
FEW_BINS = 49_145
CLOSE_TO_BEST = 1.15


def best_forced(row: Row) -> tuple[str, float] | None:
    forced = row.get("forced", {}).items()
    times = [(name, timing["ms"]) for name, timing in forced if timing["outcome"] == "right"]
    return min(times, key=lambda entry: entry[1], default=None)


def wrong_strategies(row: Row) -> list[str]:
    timings = {"automatic": row["automatic"], **row["forced"]} if "automatic" in row else {}
    return [name for name, timing in timings.items() if timing["outcome"] == "wrong"]


def heading() -> str:
    return (
        f"{'operator':11}{'keys':6}{'bins':>8}{'ms':>9}{'x floor':>9}  {'best forced':11}{'ms':>8}"
        f"  {'best peer':21}{'ms':>8}{'speed-up':>10}"
    )


def table_line(row: Row) -> str:
    ms = row["automatic"]["ms"] if "automatic" in row else None
    forced, peer = best_forced(row), best_peer(row)
    line = f"{row['operator']:11}{row['keys']:6}{row['bins']:8}"
    line += f"{ms:9.3f}{ms / row['floor_ms']:9.2f}  " if ms else f"{'':20}"
    line += f"{forced[0]:11}{forced[1]:8.3f}  " if forced else f"{'':21}"
    line += f"{peer[0]:21}{peer[1]:8.3f}" if peer else f"{'none':29}"
    line += f"{peer[1] / ms:10.2f}" if peer and ms else ""
    wrong = wrong_strategies(row)
    return (line + (f"  WRONG: {', '.join(wrong)}" if wrong else "")).rstrip()


def name_of(row: Row) -> str:
    return f"{row['operator']}, {row['keys']}, {row['bins']:,} bins"


def against(title: str, times: Sequence[tuple[Row, float]]) -> list[str]:
    if not times:
        return []
    speed_ups = {name_of(row): ms / row["automatic"]["ms"] for row, ms in times}
    worst = min(speed_ups, key=lambda name: speed_ups[name])
    mean = statistics.geometric_mean(speed_ups.values())
    return [f"{title}: {mean:.2f}x (geometric mean), {speed_ups[worst]:.2f}x at worst ({worst})"]


def summary(all_rows: Sequence[Row]) -> str:
    rows = [row for row in all_rows if "automatic" in row]
    right = [(row, best[1]) for row in rows if (best := best_peer(row))]
    every = [(row, min(p["ms"] for p in row["peers"].values())) for row in rows if row["peers"]]
    lines = against("over the best peer", right)
    if every != right:
        lines += against("if inaccurate peers count", every)

    counts = [row for row in rows if row["operator"] == "count" and row["bins"] <= FEW_BINS]
    ratios = {name_of(row): row["automatic"]["ms"] / row["floor_ms"] for row in counts}
    of_grid = {name: ratio for name, ratio in ratios.items() if ", rf" in name}
    for title, some in [("of the grid", of_grid), ("with any keys", ratios)]:
        if some:
            worst = max(some, key=some.__getitem__)
            lines.append(
                f"counts {title}, up to {FEW_BINS:,} bins: "
                f"{some[worst]:.2f}x the floor at worst ({worst})"
            )

    choices = [row["automatic"]["ms"] / best[1] for row in rows if (best := best_forced(row))]
    if choices:
        close = sum(ratio <= CLOSE_TO_BEST for ratio in choices)
        lines.append(
            f"the automatic choice is within {CLOSE_TO_BEST - 1:.0%} of the best forced strategy "
            f"at {close} of {len(choices)} points ({close / len(choices):.0%})"
        )
    return "\n".join(lines)


def page_section(run: Row) -> str:
    lines = [summary(run["cases"]), "", heading(), *map(table_line, run["cases"])]
    return report.titled(f"Histograms on {run['description']}", run, lines)


def publish() -> None:
    runs = [json.loads(path.read_text()) for path in sorted(RESULTS.glob("*.json"), reverse=True)]
    before, _, rest = PAGE.read_text().partition(BEGIN_MARK)
    sections = "".join(map(page_section, runs))
    PAGE.write_text(before + BEGIN_MARK + sections + END_MARK + rest.partition(END_MARK)[2])
