"""Each of these brings its own LLVM, OpenMP or OpenCL, which must not meet Lanefuse's."""

import importlib.util

import pytest

from checks import run_python

PROGRAM = """
    import importlib, os, sys
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    # NumPy would load some of the shared libraries ahead of both.
    importlib.import_module(sys.argv[1])
    import numpy as np

    host = np.linspace(0, 1, 64 * 64, dtype="f4").reshape(64, 64)
    SOURCE = "kernel void k(global float* x) { x[get_global_id(0)] = tanh(x[get_global_id(0)]); }"

    def lanefuse(lf):
        for device in lf.devices():
            if device.name.startswith(("cpu", "cuda", "opencl")):
                x = lf.asarray(host, device=device)
                yield lf.tanh(x @ lf.eye(64, device=device) + 0 * x.sum())
        if "cpu" not in lf.absent_devices():
            lf.Program.from_opencl(SOURCE).kernel("k").launch("cpu", host.size, x := host.copy())
            yield x

    def torch(torch):
        for place in ["cpu"] + ["cuda"] * torch.cuda.is_available():
            x = torch.from_numpy(host).to(place)
            yield torch.tanh(x @ torch.eye(64, device=place)).cpu()

    def jax(jax):
        yield jax.jit(lambda x: jax.numpy.tanh(x))(host)

    def numba(numba):
        yield numba.njit(lambda x: np.tanh(x), parallel=True)(host)

    def pyopencl(cl):
        import pyopencl.array
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        x = cl.array.to_device(queue, host)
        cl.Program(queue.context, SOURCE).build().k(queue, (host.size,), None, x.data)
        yield x.get()

    # Each is used as soon as it is loaded, and again once all are.
    for name in sys.argv[1:] * 2:
        for result in globals()[name](importlib.import_module(name)):
            np.testing.assert_allclose(np.asarray(result), np.tanh(host), atol=1e-5, err_msg=name)
        print(name)
"""

PRESENT = [name for name in ("torch", "jax", "numba", "pyopencl") if importlib.util.find_spec(name)]


@pytest.mark.skipif(not PRESENT, reason="there is none of PyTorch, JAX, Numba and PyOpenCL")
@pytest.mark.parametrize("order", [["lanefuse", *PRESENT], [*PRESENT, "lanefuse"]], ids="-".join)
def test_other_compilers_work_in_the_same_process(order):
    assert run_python(PROGRAM, *order).split() == order * 2
