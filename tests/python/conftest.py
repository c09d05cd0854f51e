import collections
import os
import tempfile

import numpy as np
import pytest

# A cache left by another build must not hide a fault in the compiler.
CACHE = tempfile.TemporaryDirectory()
os.environ["LANEFUSE_CACHE_DIR"] = CACHE.name

import lanefuse as lf  # noqa: E402

IS_FULL = os.environ.get("LANEFUSE_TEST_FULL") == "1"


def device_names():
    """The VideoCore has too few types for tests that are written for any device."""
    if IS_FULL:
        return [device.name for device in lf.devices() if device.supports(lf.float64)]
    return list(dict.fromkeys([lf.default_device().name, "check"]))


@pytest.fixture(params=device_names(), scope="session")
def device(request):
    return lf.device(request.param)


def device_or_skip(name):
    try:
        return lf.device(name)
    except lf.DeviceUnavailable:
        pytest.skip(f"there is no {name} device")


@pytest.fixture
def cpu():
    return device_or_skip("cpu")


@pytest.fixture
def cuda():
    return device_or_skip("cuda")


@pytest.fixture
def rng():
    return np.random.default_rng(8)


def pytest_terminal_summary(terminalreporter):
    """In the form that scripts/run-tests adds up."""
    outcomes = terminalreporter.stats
    tally = collections.Counter(
        "skipped, " + report.longrepr[2].removeprefix("Skipped: ")
        for report in outcomes.get("skipped", [])
    )
    tally.update(passed=len(outcomes.get("passed", [])), failed=len(outcomes.get("failed", [])))
    for outcome, count in (+tally).items():
        terminalreporter.write_line(f"tally: {count} {outcome}")
