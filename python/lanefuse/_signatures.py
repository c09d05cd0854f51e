"""What `inspect.signature` says of the functions and methods that are written in C++."""

import inspect
import re
from typing import Any


def signature_of(function: Any) -> inspect.Signature | None:
    """None for one that has several forms."""
    is_bound = hasattr(function, "__func__")
    overloads = (function.__func__ if is_bound else function).__nb_signature__
    if len(overloads) != 1:
        return None
    declaration, _, defaults = overloads[0]
    # nanobind leaves a numbered escape in place of each default.
    parameters = re.sub(r"\\=?(\d+)", r"defaults[\1]", declaration[declaration.index("(") :])
    scope = {"defaults": defaults}
    exec(f"from __future__ import annotations\ndef model{parameters}: ...", scope)
    model = scope["model"]
    return inspect.signature(model.__get__(function) if is_bound else model)
