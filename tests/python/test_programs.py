import pickle

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_same

SOURCE = """
typedef struct { int count; float weight; } Item;

kernel void axpy(float a, global const float* x, global float* y) {
  size_t i = get_global_id(0);
  y[i] += a * x[i] * SCALE;
}

kernel void weigh(Item extra, int2 shift, global Item* items, local int* shared) {
  shared[get_local_id(0)] = items[get_global_id(0)].count;
  barrier(CLK_LOCAL_MEM_FENCE);
  items[get_global_id(0)].weight = shared[1 - get_local_id(0)] * extra.weight + shift.y;
}
"""


@pytest.fixture(scope="module")
def program():
    try:
        return lf.Program.from_opencl(SOURCE, "-DSCALE=2")
    except lf.Error as error:
        if "Clang" not in str(error):
            raise
        pytest.skip("this build has no Clang")


def test_buffers_keep_what_kernels_write(device, program):
    x, y = lf.Buffer([1.0, 2.0, 3.0, 4.0], device=device), lf.Buffer(lf.ones(4, device=device))
    axpy = pickle.loads(pickle.dumps(program)).kernel("axpy")
    axpy.launch(device, 4, 0.5, x, y)
    before = lf.asarray(y)
    axpy.launch(device, 1, 5, x, y.slice(2, 2), offset=1)
    assert (before.tolist(), np.asarray(y).tolist()) == ([2, 3, 4, 5], [2, 3, 4, 25])
    y.write(0)
    assert lf.asarray(y).tolist() == [0] * 4


def test_arrays_take_on_what_is_written(device, program):
    axpy = program.kernel("axpy")
    own, host = lf.ones((2, 2), device=device), np.ones((4, 2), "f4")
    earlier = own + 0
    axpy.launch(device, 4, 1, [1, 2, 3, 4], own)
    axpy.launch(device, 4, 1, own, host[:, 1])
    assert (earlier.tolist(), own.tolist()) == ([[1, 1], [1, 1]], [[3, 5], [7, 9]])
    assert_same(host, [[1, 7], [1, 11], [1, 15], [1, 19]], "f4")


def test_an_array_that_is_written_elsewhere_stays_on_its_device(cpu, program):
    y = lf.ones(2, device=cpu)
    program.kernel("axpy").launch("check", 2, 1, [1, 2], y)
    assert (y.device, y.tolist()) == (cpu, [3, 5])


def test_structs_vectors_and_local_memory(device, program):
    items = np.array([(1, 0), (2, 0)], [("count", "i4"), ("weight", "f4")])
    extra = np.array((0, 0.5), items.dtype)
    weigh = program.kernel("weigh")
    weigh.launch(device, 2, extra, (0, 10), items, lf.local_memory(8), local_size=2)
    assert items.tolist() == [(1, 11), (2, 10.5)]
    assert [one.name for one in weigh.parameters] == ["extra", "shift", "items", "shared"]


def test_a_wrong_argument_is_named(device, program):
    axpy, x = program.kernel("axpy"), lf.ones(4, device=device)
    for arguments, words in [
        ((1, x), "3 arguments"),
        ((x, x, x), "'a' takes"),
        ((1, 2, x), "'x' takes a buffer of float32"),
        ((1, x, [0.0] * 4), "would be lost"),
        ((1, np.ones(4), x), "float64"),
    ]:
        with pytest.raises(lf.InvalidArgument, match=words):
            axpy.launch(device, 4, *arguments)
    with pytest.raises(OverflowError, match="does not fit 'a'"):
        axpy.launch(device, 4, 1e300, x, x)


def test_faults_are_reported_with_their_line(program):
    with pytest.raises(lf.CompileError, match=r"mine\.cl:1:\d+: error"):
        lf.Program.from_opencl("kernel void k() { undeclared = 1; }", name="mine.cl")
    with pytest.raises(lf.KernelFault, match=":6:"):
        program.kernel("axpy").launch("check", 5, 1, np.ones(4, "f4"), np.ones(4, "f4"))
