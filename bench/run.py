"""Measures Lanefuse beside each installed peer, checking every result against float64.

A run of everything at the standard shapes replaces bench/results/DEVICE.json and redraws the chart.
"""

import argparse
import datetime
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lanefuse as lf
import report
from own import Lanefuse, import_ms
from peers import Peer, installed_peers
from reference import TOLERANCE, Reference, inputs_of, random_inputs
from workloads import READ_ALL, WORKLOADS, Workload

# First calls are timed on fewer rows, so that touching fresh memory does not hide the compiler.
FIRST_CALL_SHRINK = 64


@dataclass(frozen=True)
class Benchmark:
    own: Lanefuse
    peers: Sequence[Peer | Lanefuse]
    options: argparse.Namespace

    def read_bandwidth(self) -> float:
        """Bytes a second: the best that any of the systems reaches when it sums a gigabyte."""
        inputs = random_inputs(READ_ALL.shapes(READ_ALL.rows, 1), "float32")
        seconds = self.options.batch_seconds
        times = [self.own.measure(READ_ALL, inputs, seconds)[0] for _ in range(3)]
        times += [peer.measure(READ_ALL, inputs, seconds)[0] for peer in self.peers]
        return float(inputs[0].nbytes / min(times) * 1e3)

    def measure(self, workload: Workload, bandwidth: float) -> report.Row:
        options = self.options
        rows, columns = workload.varied_size(options.row_factor, options.odd)
        shapes = workload.shapes(rows, columns)
        inputs = inputs_of(workload, shapes, options.dtype)
        reference = Reference(workload, inputs)

        ms, results = self.own.measure(workload, inputs, options.batch_seconds)
        error = reference.error(results)
        fewer_rows = min(rows, max(128, rows // FIRST_CALL_SHRINK))
        compile_ms, cached_ms = self.own.first_call_ms(
            workload, inputs_of(workload, workload.shapes(fewer_rows, columns), options.dtype)
        )
        return {
            "name": workload.name,
            "group": workload.group,
            "shapes": shapes,
            "ms": ms,
            "floor_ms": 1e3 * sum(x.nbytes for x in [*inputs, *results]) / bandwidth,
            "launches": self.own.launches,
            "compile_ms": compile_ms,
            "cached_ms": cached_ms,
            "error": error,
            "correct": error <= TOLERANCE,
            "peers": {
                peer.name: judged(reference, *peer.measure(workload, inputs, options.batch_seconds))
                for peer in self.peers
            },
        }


def judged(reference: Reference, ms: float, results: list[object]) -> report.Row:
    error = reference.error(results)
    return {"ms": ms, "error": error, "correct": error <= TOLERANCE}


def parse_options() -> argparse.Namespace:
    names = [w.name for w in WORKLOADS] + list(dict.fromkeys(w.group for w in WORKLOADS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="by default, the fastest present")
    parser.add_argument("--beside", metavar="DEVICE", help="takes Lanefuse there as the only peer")
    parser.add_argument("--only", nargs="+", choices=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--dtype", choices=["float32", "float64", "uint8"], default="float32")
    parser.add_argument("--row-factor", type=float, default=1, help="scales the rows")
    parser.add_argument("--odd", action="store_true", help="takes one from the rows and columns")
    parser.add_argument("--batch-seconds", type=float, default=0.1)
    parser.add_argument("--json", type=Path, help="writes the results here instead")
    options = parser.parse_args()
    if options.dtype == "uint8" and not options.only:
        options.only = ["cell"]  # The peers have no matrix products of bytes.
    return options


def main() -> int:
    options = parse_options()
    own = Lanefuse(options.device)
    run: report.Row = {"device": own.name, "description": own.device.description}
    peers: Sequence[Peer | Lanefuse] = (
        [Lanefuse(options.beside)]
        if options.beside
        else installed_peers(run["device"], options.dtype != "float32")
    )
    benchmark = Benchmark(own, peers, options)
    versions = {peer.name: peer.version for peer in benchmark.peers}
    print(f"{run['device']}: {run['description']}")
    print("peers:", ", ".join(" ".join(entry) for entry in versions.items()) or "none", flush=True)
    bandwidth = benchmark.read_bandwidth()
    print(f"read bandwidth: {bandwidth / 1e9:.1f} GB/s\n\n{report.heading()}", flush=True)

    rows = []
    for workload in WORKLOADS:
        if not options.only or {workload.name, workload.group} & set(options.only):
            rows.append(benchmark.measure(workload, bandwidth))
            print(report.table_line(rows[-1]), flush=True)
    run["import_ms"] = import_ms()
    print(f"\n{report.summary(rows)}\n{report.import_line(run)}")

    run |= {
        "date": datetime.date.today().isoformat(),
        "dtype": options.dtype,
        "peers": versions,
        "read_bytes_per_second": bandwidth,
        "workloads": rows,
    }
    text = json.dumps(run, indent=1) + "\n"
    is_variation = options.only or options.beside or options.odd or options.row_factor != 1
    if options.json:
        options.json.write_text(text)
    elif not is_variation and options.dtype == "float32":
        (report.RESULTS / f"{run['device'].partition(':')[0]}.json").write_text(text)
        report.publish()
    return 0 if all(row["correct"] for row in rows) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except lf.Error as error:
        sys.exit(f"error: {error}")
