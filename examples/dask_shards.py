"""Trains logistic regression and builds a histogram over row shards, on a Dask cluster.

Lanefuse arrays are the chunks: each shard stays on its worker's device, and only the weights, the
gradients and the counts travel. The results are checked against those of one process.
"""

import argparse
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster

import lanefuse as lf

BINS = 10
# Sums over shards round differently from sums over all rows.
TOLERANCE = 1e-4

Shard = tuple[lf.Array, lf.Array]
# Calls a function with each shard and the weights, and adds up what it returns.
SumOverShards = Callable[[Callable[[Shard, lf.Array], lf.Array], lf.Array], lf.Array]


@lf.compile
def gradient(shard: Shard, weights: lf.Array) -> lf.Array:
    x, labels = shard
    return x.T @ (lf.sigmoid(x @ weights) - labels)


@lf.compile
def chance_counts(shard: Shard, weights: lf.Array) -> lf.Array:
    """How many rows have a predicted chance in each tenth."""
    bins = (lf.sigmoid(shard[0] @ weights) * BINS).astype(lf.int32)
    return lf.bincount(lf.minimum(bins, BINS - 1), BINS)


def train(total: SumOverShards, x: lf.Array, steps: int) -> lf.Array:
    weights = lf.zeros(x.shape[1], device=x.device)
    for _ in range(steps):
        weights -= total(gradient, weights) / x.shape[0]
    return weights


def on_cluster(client: Client, data: Shard, count: int) -> SumOverShards:
    x, labels = data
    workers = itertools.cycle(client.nthreads())
    edges = [x.shape[0] * k // count for k in range(count + 1)]
    shards = [
        client.scatter([(x[start:stop], labels[start:stop])], [next(workers)], hash=False)[0]
        for start, stop in itertools.pairwise(edges)
    ]

    def total(function: Callable[..., Any], weights: lf.Array) -> lf.Array:
        parts = client.gather(client.map(function, shards, weights=weights, pure=False))
        return lf.sum(lf.stack(parts), axis=0)

    return total


def table_from(path: Path) -> Shard:
    table = lf.load(path, dtype=lf.float32)
    features = table[:, :-1] - table[:, :-1].mean(axis=0)
    features /= lf.maximum(features.std(axis=0), 1e-12)
    return lf.pad(features, [(0, 0), (0, 1)], constant_values=1), table[:, -1]


def random_table(rows: int, columns: int = 16) -> Shard:
    for_x, for_truth, for_labels = lf.random.split(lf.random.key(0), 3)
    x = lf.random.normal(for_x, (rows, columns))
    chances = lf.sigmoid(x @ lf.random.normal(for_truth, columns))
    return x, lf.random.bernoulli(for_labels, rows, chances).astype(lf.float32)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path, help="rows that end in a label of 0 or 1")
    parser.add_argument("--rows", type=int, default=200_000, help="of random data, if no table")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--shards", type=int, default=4)
    parser.add_argument("--scheduler", help="by default, two worker processes start here")
    options = parser.parse_args()
    data = table_from(options.table) if options.table else random_table(options.rows)
    lf.eval(data)

    cluster = options.scheduler or LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, dashboard_address=None
    )
    with Client(cluster) as client:
        total = on_cluster(client, data, options.shards)
        weights = train(total, data[0], options.steps)
        counts = total(chance_counts, weights)
        print("workers that hold shards:", sum(map(bool, client.has_what().values())))
    if not options.scheduler:
        cluster.close()

    alone = train(lambda function, weights: function(data, weights), data[0], options.steps)
    difference = float(lf.max(lf.abs(weights - alone)) / lf.max(lf.abs(alone)))
    # Rounding could move a row that lies on the edge of a bin.
    moved = int(lf.sum(lf.abs(counts - chance_counts(data, weights)))) // 2
    print("weights:", weights.tolist())
    print("rows by predicted chance:", counts.tolist())
    print(f"against one process: weights differ by {difference:.1e}, and {moved} rows change bins")
    return 0 if difference <= TOLERANCE and moved <= TOLERANCE * data[0].shape[0] else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except lf.Error as error:
        sys.exit(f"error: {error}")
