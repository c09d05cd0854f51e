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


def test_threads_may_share_one_object_of_options(device):
    x = lf.asarray(np.arange(4.0), device=device)
    y = lf.exp(x + 1)
    fused = lf.explain(y)
    options = lf.ScopedOptions(fusion=False)
    with concurrent.futures.ThreadPoolExecutor(1) as other:
        with options, options:
            other.submit(options.__enter__).result()
        assert lf.explain(y) == fused
        assert other.submit(lf.explain, y).result() != fused


def test_two_threads_may_be_the_first_to_use_a_type():
    program = """
        import faulthandler, sys, threading
        import lanefuse as lf

        def switch_threads(frame, event, _):
            if event == "call":
                sys.setprofile(None)
                thread = threading.Thread(target=lambda: print(x.dtype))
                thread.start()
                thread.join()

        x = lf.zeros(1, device="check")
        faulthandler.dump_traceback_later(60, exit=True)
        sys.setprofile(switch_threads)
        print(x.dtype)
    """
    assert run_python(program).count("float32") == 2


def test_an_event_loop_hears_of_one_signal_once(cpu):
    program = """
        import asyncio, signal, threading, time
        import lanefuse as lf

        async def main():
            heard = []
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, heard.append, 1)
            size = 2**10
            while True:
                x = lf.arange(size := 2 * size, dtype=lf.float32, device="cpu")
                heard.clear()
                timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
                start = time.monotonic()
                timer.start()
                float(lf.sum(lf.sin(x[:, None] + x)))
                was_long = time.monotonic() - start > 0.3
                timer.join()
                while not heard:
                    await asyncio.sleep(0.01)
                if was_long:
                    return len(heard)

        print(asyncio.run(main()))
    """
    assert run_python(program) == "1\n"
