import concurrent.futures
import threading

import numpy as np
import pytest

import lanefuse as lf
from checks import run_python


def test_threads_share_compiled_functions_monoids_and_arrays(device):
    add = lf.Monoid(0, lambda a, b: a + b)
    total = lf.compile(lambda x, k: lf.reduce(x * k, add))
    shared = lf.arange(100, device=device) + 1

    def work(seed):
        for k in range(seed, seed + 30):
            own = lf.from_dlpack(np.arange(k % 3 + 2), device=device)
            assert int(total(own, k)) == k * sum(range(k % 3 + 2))
            assert int(lf.reduce(shared * k, add)) == 5050 * k

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


@pytest.mark.parametrize(("name", "size"), [("cpu", 2**19), ("cuda", 2**20)])
def test_other_threads_run_during_a_wait_and_ctrl_c_ends_it(name, size, request):
    program = """
        import signal, sys, threading
        import lanefuse as lf

        x = lf.arange(int(sys.argv[2]), dtype=lf.float32, device=sys.argv[1])
        # A background job starts with the signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        try:
            float(lf.sum(lf.sin(x[:, None] + x)))
        except KeyboardInterrupt:
            print("interrupted", int(lf.sum(lf.arange(5, device=x.device))))
    """
    assert run_python(program, request.getfixturevalue(name), size) == "interrupted 10\n"


def test_a_daemon_thread_at_work_does_not_spoil_the_exit(device):
    program = """
        import sys, threading
        import lanefuse as lf

        def work():
            while True:
                float(lf.sum(lf.arange(1000, device=sys.argv[1]) * 2))
                started.set()

        started = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        print("done")
    """
    assert run_python(program, device) == "done\n"


def test_options_apply_to_one_thread(device):
    x = lf.asarray(np.arange(4.0), device=device)
    fused = lf.explain(lf.exp(x + 1))
    seen = []
    with lf.ScopedOptions(fusion=False):
        thread = threading.Thread(target=lambda: seen.append(lf.explain(lf.exp(x + 1))))
        thread.start()
        thread.join()
        assert lf.explain(lf.exp(x + 1)) != fused
    assert seen == [fused]
