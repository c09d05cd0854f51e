"""Runs the examples of the README and the docs. The word after a block's fence says how:

cpp, python, sh    run in a folder of sample files; what they print must be the `output` block
                   below them, if there is one, or the `error` block, if they are meant to fail
opencl, lfir, csv  one of those files, named by the first word of its first comment
cmake              not run here; tests/install has projects of both kinds
none               a table or a diagram
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lanefuse as lf
from manual import BLOCKS, PAGES, ROOT, written_in

BUILD = Path(lf.__file__).parents[2]
CPP_EXAMPLES = BUILD / "tests" / "manual_examples"
FILES = {
    re.search(r"^(?://|;|#) (\S+)", block.text, re.MULTILINE)[1]: block
    for block in written_in("opencl", "lfir", "csv")
}

# The only commands that are not run, by how they start.
NOT_RUN = {
    "make ": "builds or measures; its target must exist",
    "apt |pip |micromamba ": "installs packages",
    "sudo lanefuse ": "needs a Pi",
    "export |pytest array_api_tests ": "needs the array API's own suite",
    "build/bin/lenet": "needs Fashion-MNIST; tests/examples runs it on small files",
    "build/bin/bench_|LANEFUSE_TEST_FULL=1 ": "measures for minutes",
    r"\S+ python3 examples/dask_shards.py$": "test_dask.py runs it",
}

needs_everything = pytest.mark.skipif(
    not CPP_EXAMPLES.exists(), reason="the manual's examples need a build with every part"
)


def commands_of(block):
    return block.text.replace("\\\n", "").splitlines()


def script_of(block):
    skipped = re.compile("|".join(NOT_RUN))
    return "\n".join(line for line in commands_of(block) if not skipped.match(line))


@pytest.fixture
def folder(tmp_path, rng):
    for name, block in FILES.items():
        (tmp_path / name).write_text(block.text)
    (tmp_path / "build").symlink_to(BUILD)
    x = rng.normal(size=(300, 4)).astype(np.float32)
    y = (x[:, 0] > 0).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)
    np.save(tmp_path / "ramp.npy", np.arange(8, dtype=np.float32))
    np.savetxt(tmp_path / "points.csv", x, delimiter=",")
    names = "age,dose,height,weight,pulse,outcome"
    patients = np.column_stack([x, x[:, 1] ** 2, y])
    np.savetxt(tmp_path / "patients.csv", patients, delimiter=",", header=names, comments="")
    lf.save(tmp_path / "dull.png", rng.integers(90, 160, (60, 80, 3), np.uint8))
    lf.save(tmp_path / "ratings.mtx", lf.to_csr(rng.integers(0, 6, (40, 30))))
    return tmp_path


def run(block, command, folder):
    finished = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    fails = block.shown and block.shown.language == "error"
    assert finished.returncode in ((1, 2, 3) if fails else (0,)), finished.stderr
    if block.shown:
        # The manual speaks of each C++ example as the file main.cpp.
        printed = re.sub(
            r"[\w./-]+\.md:(\d+)",
            lambda place: f"main.cpp:{int(place[1]) - block.line + 1}",
            finished.stderr if fails else finished.stdout,
        )
        assert printed.rstrip() == block.shown.text.rstrip()


@needs_everything
@pytest.mark.parametrize("block", written_in("cpp"), ids=str)
def test_a_cpp_example_runs(block, folder):
    run(block, [CPP_EXAMPLES, str(block)], folder)


@needs_everything
@pytest.mark.parametrize("block", written_in("python"), ids=str)
def test_a_python_example_runs(block, folder):
    run(block, [sys.executable, "-c", block.text], folder)


@needs_everything
@pytest.mark.parametrize("block", list(filter(script_of, written_in("sh"))), ids=str)
def test_commands_run(block, folder):
    run(block, ["sh", "-ec", script_of(block)], folder)


def test_every_make_target_exists():
    declared = re.findall(r"^\.PHONY: (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    text = "".join(page.read_text() for page in PAGES)
    named = set(re.findall(r"(?:^|`)make ([a-z][\w-]*)", text, re.MULTILINE))
    assert {"demo", "test"} <= named <= set(" ".join(declared).split())


def test_no_block_escapes():
    runnable = written_in("cpp", "python", "sh")
    for block in BLOCKS:
        if block.language == "":
            assert not re.search(r"lf::|lf\.|^(lanefuse|make) ", block.text, re.MULTILINE), block
        elif block.language != "cmake":
            assert block in runnable or block in FILES.values(), f"{block} is never run"
        assert block in runnable or not block.shown, f"{block} prints nothing"
    for name in FILES:
        assert any(name in block.text for block in runnable), f"no example reads {name}"
