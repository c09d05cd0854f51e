import gc
import weakref

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_same


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="there is no PyTorch")


@pytest.mark.parametrize("dtype", [dtype.name for dtype in lf.DType])
def test_numpy_memory_goes_in_and_comes_back_without_a_copy(cpu, dtype):
    host = np.arange(24).astype(dtype).reshape(4, 6)[1:, ::2].T
    back = np.from_dlpack(lf.from_dlpack(host))
    assert_same(back, host)
    assert (back.ctypes.data, back.strides) == (host.ctypes.data, host.strides)
    assert not back.flags.writeable


def test_any_device_exchanges_with_the_host(device):
    x = lf.from_dlpack(np.arange(6.0)[::-1], device=device)
    assert x.device == device
    assert_same(np.from_dlpack(x[::-2] + 1, device="cpu"), [1.0, 3.0, 5.0])
    own = np.from_dlpack(x, device="cpu", copy=True)
    own[0] = -1
    assert float(x[0]) == 5


def test_each_side_keeps_the_others_memory_for_as_long_as_it_needs_it(cpu):
    host = np.arange(1000.0)
    alive = weakref.ref(host)
    pending = lf.from_dlpack(host) * 2
    del host
    gc.collect()
    assert alive() is not None
    view = np.from_dlpack(pending)
    assert alive() is None

    pending += 1
    lf.eval(pending, lf.zeros(1000, lf.float64, device=cpu) - 1)
    assert_same(view, np.arange(1000.0) * 2)


def test_an_unused_capsule_frees_its_memory(device):
    gc.collect()
    before = lf.stats(device).bytes_in_use
    (lf.arange(1000, device=device) + 1).__dlpack__(max_version=(1, 0))
    device.synchronize()
    assert lf.stats(device).bytes_in_use <= before


def test_what_cannot_be_shared_is_a_buffer_error():
    with pytest.raises(BufferError, match="complex"):
        lf.from_dlpack(np.ones(2, complex))
    with pytest.raises(BufferError, match="sparse"):
        lf.eye(2).to_csr().__dlpack__()


def test_a_cuda_tensor_goes_in_and_comes_back_without_a_copy(cuda, torch):
    tensor = torch.arange(24.0, device="cuda").reshape(4, 6)[1:, ::2]
    before = lf.stats(cuda)
    x = lf.from_dlpack(tensor)
    back = torch.from_dlpack(x)
    assert (x.device, back.data_ptr(), back.stride()) == (cuda, tensor.data_ptr(), tensor.stride())
    assert lf.stats(cuda).launches == before.launches
    assert torch.equal(torch.from_dlpack(x * 2), tensor * 2)
    assert lf.asarray(tensor).tolist() == tensor.tolist()


def test_work_on_other_streams_is_waited_for_both_ways(cuda, torch):
    slow = lf.arange(20_000, dtype=lf.float32, device=cuda)
    side = torch.cuda.Stream()
    for round in range(1, 4):
        with torch.cuda.stream(side):
            tensor = torch.zeros(1 << 20, device="cuda")
            torch.cuda._sleep(200_000_000)
            tensor += round
            assert float(lf.min(lf.from_dlpack(tensor))) == round

            late = lf.max(lf.sin(slow[:, None] + slow) * 0 + round) + lf.zeros(1 << 20, device=cuda)
            assert float(torch.from_dlpack(late).min()) == round


def test_memory_is_not_reused_while_a_consumer_still_reads_it(cuda, torch):
    ones = lf.asarray(np.ones(1 << 20, "f4"), device=cuda)
    lf.eval(ones * 7, ones * 2)
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            tensor = torch.from_dlpack(ones * 2)
            torch.cuda._sleep(200_000_000)
            greatest = tensor.max()
            del tensor
            for _ in range(3):
                lf.eval(ones * 7)
            assert float(greatest) == 2
