"""What docs/limits.md states and Python can reach."""

import struct

import numpy as np
import pytest

import lanefuse as lf

HUGE = 2**50


def nested(wrap, inner, depth):
    for _ in range(depth):
        inner = wrap(inner)
    return inner


def in_list(item):
    return [item]


BEYOND = {
    "axes": (lambda: lf.zeros((1,) * 33), "33 axes are too many; the limit is 32"),
    "new axes": (lambda: lf.ones(3)[(None,) * 100_000], "the limit is 32"),
    "elements": (lambda: lf.zeros(2**56 + 1), r"limit is 2\^56"),
    "overflowing shape": (lambda: lf.zeros((2**32, 2**32)), r"limit is 2\^56"),
    "overflowing reshape": (lambda: lf.reshape(lf.ones(0), (2**32, 2**32)), r"limit is 2\^56"),
    "overflowing join": (lambda: lf.concat([lf.zeros(2**56)] * 256), r"limit is 2\^56"),
    "overflowing pad": (lambda: lf.pad(lf.ones(2), [(2**63 - 1,) * 2]), r"limit is 2\^56"),
    "overflowing repeat": (lambda: lf.repeat(lf.ones(4), lf.full(4, 2**62)), r"limit is 2\^56"),
    "stored": (lambda: lf.eval(lf.sort(lf.arange(HUGE))), "reduce or slice it"),
    "sparse rows": (lambda: lf.from_triplets([0], [0], [1.0], (HUGE, 2)), "rows are too many"),
    "bins": (lambda: lf.histogram(lf.ones(4), 2**30 + 1), "from 1 to 1073741824"),
    "unstack": (lambda: lf.unstack(lf.zeros(HUGE)), r"slices are too many; the limit is 2\^24"),
    "split": (lambda: lf.random.split(lf.random.key(0), HUGE), r"limit is 2\^24"),
    "diff": (lambda: lf.diff(lf.zeros(HUGE), n=HUGE // 2), r"limit is 2\^24"),
    "layer size": (lambda: lf.nn.Linear(2**30 + 1, 1), "to 1073741824"),
    "layers": (lambda: nested(lf.nn.Sequential, lf.nn.ReLU(), 201), "more than 200 deep"),
    "branches": (lambda: nested(lf.nn.AddBranches, lf.nn.ReLU(), 201), "more than 200 deep"),
    "containers": (lambda: lf.eval(nested(in_list, lf.ones(1), 200)), "more than 200 deep"),
    "lists": (lambda: lf.asarray(nested(in_list, 1, 33)), "more than 32 deep"),
}


@pytest.mark.parametrize("case", BEYOND)
def test_what_is_beyond_a_limit_is_refused(case):
    action, words = BEYOND[case]
    with pytest.raises(lf.Error, match=words):
        action()


def test_what_is_at_a_limit_works():
    assert lf.asarray(nested(in_list, 1, 32)).shape == (1,) * 32
    assert float(lf.ones(2**56)[-1]) == 1
    lf.eval(nested(in_list, lf.ones(1), 199))
    network = nested(lf.nn.Sequential, lf.nn.ReLU(), 200)
    assert network({}, lf.asarray([-1.0, 2.0])).tolist() == [0, 2]


@pytest.mark.parametrize("transform", [lf.compile, lf.grad])
def test_a_deep_graph_is_dropped_without_recursion(transform):
    def fails_late(x):
        x = nested(lambda y: y + 1, x, 100_000)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        transform(fails_late)(lf.ones(2))


def ir_text(body="", attributes=""):
    return f'lanefuse.ir 1\nfunction "k"() {attributes} {{\n{body}\nreturn\n}}'


IR_BEYOND = {
    "instructions": (lambda: ir_text("fence\n" * 1_000_001), "a million instructions"),
    "allocation": (lambda: ir_text(f"%a: ptr.private = alloc bytes={2**30 + 1} align=4"), "1 GiB"),
    "alignment": (lambda: ir_text("%a: ptr.private = alloc bytes=4 align=8192"), "up to 4096"),
    "subgroup": (lambda: ir_text(attributes="subgroup_size=128"), "up to 64"),
    "group": (lambda: ir_text(attributes="group_size=[65537, 1, 1]"), "65536"),
}


@pytest.mark.parametrize("case", IR_BEYOND)
def test_ir_text_beyond_a_limit_is_refused(case):
    text, words = IR_BEYOND[case]
    with pytest.raises(lf.CompileError, match=words):
        lf.Program.from_ir(text())


@pytest.mark.parametrize(
    ("name", "items", "local_bytes"),
    [("cpu", 1024, 2**20), ("vc4-sim", 512, 2**16), ("check", 1024, 48 * 1024)],
)
def test_a_device_refuses_larger_groups(name, items, local_bytes):
    if name in lf.absent_devices():
        pytest.skip(f"there is no {name} device")
    text = 'lanefuse.ir 1\nfunction "k"(%a: ptr.local local name="a") { return }'
    kernel, device = lf.Program.from_ir(text).kernel("k"), lf.device(name)
    kernel.launch(device, items, lf.local_memory(local_bytes), local_size=items)
    with pytest.raises(lf.InvalidArgument, match=f"more than the {items}"):
        kernel.launch(device, 2 * items, lf.local_memory(4), local_size=2 * items)
    for size in (local_bytes + 1, 2**39):
        with pytest.raises(lf.InvalidArgument, match=f"the device has {local_bytes}"):
            kernel.launch(device, 1, lf.local_memory(size))


@pytest.mark.skipif("cpu" in lf.absent_devices(), reason="this build has no Clang")
@pytest.mark.parametrize("name", ["cpu", "vc4-sim", "check"])
def test_private_arrays_that_a_group_cannot_hold_are_refused(name):
    source = """kernel void k(global int* x) {
      int a[4000000], b[4000000];
      a[x[0]] = b[x[0]] = 1;
      barrier(CLK_GLOBAL_MEM_FENCE);
      x[0] = a[x[0]] + b[x[0]];
    }"""
    kernel = lf.Program.from_opencl(source).kernel("k")
    with pytest.raises(lf.Error, match=r"kernel 'k' .* private arrays"):
        kernel.launch(lf.device(name), 512, np.zeros(1, np.int32), local_size=512)


def test_a_qpu_refuses_wide_subgroups_and_long_launches():
    device = lf.device("vc4-sim")
    with pytest.raises(lf.CompileError, match="the device allows 16"):
        lf.Program.from_ir(ir_text(attributes="subgroup_size=32")).kernel("k").launch(device, 32)
    kernel = lf.Program.from_ir(ir_text()).kernel("k")
    with pytest.raises(lf.InvalidArgument, match="too much for 32 bits"):
        kernel.launch(device, 2**31 + 1)
    with pytest.raises(lf.InvalidArgument, match="a QPU cannot count"):
        kernel.launch(device, (2**20,) * 3)


@pytest.mark.skipif("cpu" in lf.absent_devices(), reason="this build has no Clang")
def test_opencl_c_refuses_a_wider_alignment():
    source = "kernel void k(global int* x) { int a[2] __attribute__((aligned(8192))); *x = a[*x]; }"
    with pytest.raises(lf.CompileError, match="the limit is 4096"):
        lf.Program.from_opencl(source)


def test_files_beyond_a_limit_are_refused(tmp_path):
    path = tmp_path / "long.npy"
    path.write_bytes(b"\x93NUMPY\2\0" + struct.pack("<I", 2**20 + 1) + b" " * (2**20 + 1))
    with pytest.raises(lf.IoError, match="the limit is 1 MiB"):
        lf.load(path)
    with pytest.raises(lf.Error, match=r"at most 65531 bytes|zlib"):
        lf.save_npz(tmp_path / "a.npz", {"a" * 65532: lf.ones(1)})
    with pytest.raises(lf.Error, match=r"2\^31 - 1|libpng"):
        lf.save(tmp_path / "a.png", lf.zeros((1, 2**31), lf.uint8))
