"""Measures Lanefuse's histograms beside CUB, PyTorch and NumPy, checking every result.

A run of everything replaces bench/results/histograms/DEVICE.json and its table in the docs.
"""

import argparse
import datetime
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np

from histograms import tables
from histograms.inputs import Case
from histograms.peers import Peer, cpu_peers, gpu_peers
from histograms.server import Server
from reference import TOLERANCE
from report import Row, best_peer

SYSTEMS = ["lanefuse", "cub", "torch", "numpy"]
STANDARD_INPUTS = 50_000_000
# These go to bench_histograms, which checks them.
SELECTIONS = {
    "operators": "of count, add, saturating, argmax",
    "keys": "of rf1, rf63, zipf, bytes",
    "bins": "any counts, in place of the grid's",
    "forced": "of local, global, private, partition, sort; or none",
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), help="their folder")
    parser.add_argument("--device", default="", help="by default, the fastest present")
    for name, choices in SELECTIONS.items():
        parser.add_argument(f"--{name}", nargs="+", help=choices)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--inputs", type=int, default=STANDARD_INPUTS)
    parser.add_argument("--batch-seconds", type=float, default=0.002)
    parser.add_argument("--json", type=Path, help="writes the results here instead")
    parser.add_argument("--publish", action="store_true", help="only rewrites the docs' tables")
    return parser.parse_args()


def start_lanefuse(options: argparse.Namespace) -> Server:
    arguments = ["--serve", "--inputs", options.inputs, "--batch-seconds", options.batch_seconds]
    arguments += ["--device", options.device] if options.device else []
    for name in SELECTIONS:
        if chosen := getattr(options, name):
            arguments += [f"--{name}", *chosen]
    return Server(options.programs / "bench_histograms", arguments)


def start_peers(options: argparse.Namespace, device: str) -> list[Peer]:
    common = options.systems, options.inputs, options.batch_seconds
    if not device.startswith("cuda"):
        return cpu_peers(*common)
    gpu = int(device.partition(":")[2] or 0)
    return gpu_peers(*common, gpu, options.programs / "bench_histograms_cub")


def measure(case: Case, lanefuse: Server, request: str, peers: list[Peer]) -> Row:
    own, reference = lanefuse.ask(f"{request} {case}")
    row: Row = {**vars(case), **own, "peers": {}}
    tolerance = TOLERANCE if case.operator == "add" else 0
    for peer in peers:
        for name, ms, totals in peer.measure(case, lambda: (best_peer(row) or ("", math.inf))[1]):
            correct = bool(np.all(np.abs(totals - reference) <= tolerance * np.abs(reference)))
            row["peers"][name] = {"ms": ms, "correct": correct}
            if not correct and not tolerance:
                print(f"{name} is wrong for {case}", file=sys.stderr)
    return row


def main() -> int:
    options = parse_options()
    if options.publish:
        tables.publish()
        return 0
    lanefuse = start_lanefuse(options)
    run = lanefuse.introduction
    peers = start_peers(options, run["device"])
    versions = {peer.name: peer.version for peer in peers}
    print(f"{run['device']}: {run['description']}")
    print("peers:", ", ".join(" ".join(entry) for entry in versions.items()) or "none")
    print(f"read bandwidth: {run['read_bytes_per_second'] / 1e9:.1f} GB/s\n\n{tables.heading()}")

    cases = [Case(**case) for case in run["cases"]]
    request = "measure" if "lanefuse" in options.systems else "check"
    measured = {}
    # In this order the peers make each array of keys once.
    for case in sorted(cases, key=lambda case: (case.keys, case.bins)):
        measured[case] = measure(case, lanefuse, request, peers)
        print(tables.table_line(measured[case]), flush=True)
    lanefuse.close()
    rows = [measured[case] for case in cases]
    print(f"\n{tables.summary(rows)}")

    date = datetime.date.today().isoformat()
    run |= {"date": date, "inputs": options.inputs, "peers": versions, "cases": rows}
    text = json.dumps(run, indent=1) + "\n"
    is_partial = options.systems != SYSTEMS or any(getattr(options, name) for name in SELECTIONS)
    if options.json:
        options.json.write_text(text)
    elif not is_partial and options.inputs == STANDARD_INPUTS:
        tables.RESULTS.mkdir(exist_ok=True)
        (tables.RESULTS / f"{run['device'].partition(':')[0]}.json").write_text(text)
        tables.publish()
    return 1 if any(map(tables.wrong_strategies, rows)) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)  # The program has said why.
