"""Layers, losses and optimisers. A layer's weights live apart from it, in a dict of arrays."""

from ._core._nn import *  # noqa: F403
