import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close, assert_same

pytest.importorskip("distributed", reason="there is no Dask")

import dask.array
import dask.sizeof

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_shards.py"


def test_two_worker_processes_train_as_numpy_does(tmp_path, rng):
    features = rng.normal(3, 2, (301, 2))
    labels = features @ [1, -1] + rng.normal(size=301) > 0
    np.savetxt(tmp_path / "t.csv", np.column_stack([features, labels]), delimiter=",")
    command = [sys.executable, EXAMPLE, tmp_path / "t.csv", "--steps", "5", "--shards", "3"]
    lines = subprocess.check_output(command, text=True, timeout=300).splitlines()
    workers, weights, counts = (ast.literal_eval(line.split(": ")[1]) for line in lines[:3])

    x = np.column_stack([(features - features.mean(0)) / features.std(0), np.ones(301)])
    expected = np.zeros(3)
    for _ in range(5):
        expected -= x.T @ (1 / (1 + np.exp(-x @ expected)) - labels) / 301
    assert workers == 2
    assert_close(np.array(weights), expected, 1e-4)
    assert_same(counts, np.histogram(1 / (1 + np.exp(-x @ expected)), 10, (0, 1))[0])


def test_arrays_are_the_chunks_of_a_dask_array(device, rng):
    host = rng.random((10, 4), "f4")
    chunks = dask.array.from_array(lf.asarray(host, device=device), (4, 4), asarray=False)
    result = np.exp(chunks.map_blocks(lf.tanh, dtype="f4") * 2)
    assert isinstance(result.blocks[1].compute(), lf.Array)
    assert_close(result.sum(axis=0).compute(), np.exp(np.tanh(host) * 2).sum(axis=0))
    assert_close(result.compute(), np.exp(np.tanh(host) * 2))


def test_dask_finds_what_it_asks_of_numpys_chunks(device, rng):
    host = rng.random((6, 4))
    chunks = dask.array.from_array(lf.asarray(host, device=device), (4, 2), asarray=False)
    assert_close(chunks.std(axis=0).compute(), host.std(axis=0))
    assert_close(chunks.dot(chunks.T).compute(), host @ host.T)


def test_dask_knows_how_much_memory_a_chunk_takes(device):
    assert 8000 <= dask.sizeof.sizeof(lf.asarray(np.zeros(1000), device=device)) < 8200
