import re
from pathlib import Path

import pytest

import lanefuse as lf
from checks import run_python

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"
TRAINING, KERNEL = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)


def test_the_training_example_learns():
    assert float(run_python(TRAINING).split()[0]) < 0.22


@pytest.mark.skipif("cpu" in lf.absent_devices(), reason="this build has no Clang")
def test_the_kernel_example_scales():
    assert [float(n) for n in re.findall(r"[\d.]+", run_python(KERNEL))] == [0.5, 1, 1.5]
