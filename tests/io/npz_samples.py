"""Writes the .npz files beside this script, which npz_test.cpp reads."""

from pathlib import Path

import numpy as np

for name, save in [("stored.npz", np.savez), ("deflated.npz", np.savez_compressed)]:
    save(
        Path(__file__).with_name(name),
        np.float16(2.5),
        weight=np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3)),
        größe=np.array([True, False]),
        labels=np.array(["cat", "dog"]),
    )
