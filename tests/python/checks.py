"""What several test files share."""

import subprocess
import sys
import textwrap

import numpy as np


def assert_same(actual, expected, dtype=None):
    """Equal in shape, type and every element."""
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected, dtype), strict=True)


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == np.shape(expected)
    scale = np.max(np.abs(expected), initial=0)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=tolerance, atol=tolerance * scale)


def run_python(source, *arguments):
    """What a program prints in a process of its own, which must end cleanly."""
    command = [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout
