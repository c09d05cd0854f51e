"""A user's script for an installed wheel. It takes a device, then `opencl-c` to compile some."""

import sys
from importlib import metadata
from pathlib import Path

import lanefuse as lf

package = Path(lf.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert f"{package.resolve()}/liblanefuse.so" in Path("/proc/self/maps").read_text()
assert lf.__version__ == metadata.version("lanefuse")

device = lf.device(sys.argv[1])
x = lf.asarray([0, 1, 2, 3, 4], device=device)
before = lf.stats(device).launches
assert int(lf.sum(x * x + 1)) == 35
assert lf.stats(device).launches == before + 1

if "opencl-c" in sys.argv:
    source = (
        "kernel void root(global float* x) { x[get_global_id(0)] = sqrt(x[get_global_id(0)]); }"
    )
    squares = lf.asarray([4, 9], dtype=lf.float32, device=device)
    lf.Program.from_opencl(source).kernel("root").launch(device, 2, squares)
    assert squares.tolist() == [2, 3]
