"""The built-in operators for `reduce`, `scan` and `reduce_by_index`.

`argmin` and `argmax` take (value, index) pairs, and prefer the lower index.
"""

from ._core._monoid import *  # noqa: F403
