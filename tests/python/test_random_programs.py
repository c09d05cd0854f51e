"""Random programs give what NumPy gives, eagerly and compiled.

A program is a list of Python expressions, so a failure prints one that can be pasted. Its floats
are small multiples of a quarter, whose sums and products are exact in any order, so results must be
equal. Inexact functions come only at the end, and are compared within a tolerance.
"""

import math
import os
import re

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_same

hypothesis = pytest.importorskip("hypothesis", reason="there is no Hypothesis")
st = hypothesis.strategies

EXAMPLES = 150 if os.environ.get("LANEFUSE_TEST_FULL") == "1" else 80
TYPES = ["float32", "int32", "bool", "float64", "int64", "uint8", "int16", "uint32", "uint64"]
TYPES += ["float32"] * 3
EXTENTS = [0] + [1, 2, 3, 4, 5, 8, 17, 33, 70] * 3
MOST_ELEMENTS = 20_000
LARGEST_FLOAT = 64

UNARY = {
    "b": ["logical_not", "bitwise_invert"],
    "i": ["negative", "abs", "square", "sign", "bitwise_invert"],
    "f": ["negative", "abs", "square", "sign", "floor", "ceil", "trunc", "round", "isnan"],
}
BINARY = {
    "b": ["&", "|", "^", "==", "!="],
    "i": ["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>", "<", ">=", "=="],
    "f": ["+", "-", "*", "<", ">=", "==", "!="],
}
INEXACT = ["xp.exp({} / 8)", "xp.abs(xp.tanh({}))", "xp.sqrt(xp.abs({}))", "xp.log1p(xp.abs({}))"]


def kind_of(array):
    return array.dtype.kind.replace("u", "i")


def saturating_cast(x, dtype):
    if not isinstance(x, np.ndarray) or x.dtype.kind != "f" or np.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    inside = np.where((x > limits.min) & (x < limits.max), x, 0).astype(dtype)
    return np.where(x >= limits.max, limits.max, np.where(x <= limits.min, limits.min, inside))


def assigned(x, key, values):
    x = x.copy()
    x[key] = values
    return x


def scope_for(xp):
    return {"xp": xp, "cast": saturating_cast, "assigned": assigned, "s_": np.s_}


def is_tidy(x):
    finite = x[np.isfinite(x)]
    return np.all(np.abs(finite) <= LARGEST_FLOAT) and np.all(finite * 4 % 1 == 0)


class Program:
    """Hypothesis chooses the kinds of step, and a seed for the details.

    Left to choose those too, it favours arrays of one element. Each step is run in NumPy at once,
    to learn what can come next.
    """

    def __init__(self, seed, steps):
        self.rng = np.random.default_rng([seed, *map(STEPS.index, steps)])
        self.inputs, self.steps, self.values = {}, {}, {}
        self.is_traceable = True
        first = self.new_input(
            [self.pick(EXTENTS) for _ in range(self.pick([0, 1, 2, 2, 2, 3, 3]))]
        )
        for step in steps:
            names = [first, *self.steps]
            goes_on = self.values[names[-1]].size > 1 and self.pick([True, True, False])
            name = names[-1] if goes_on else self.pick(names)
            if expression := step(self, name, self.values[name]):
                self.add_tidily(expression)
        used = re.findall(r"v\d+", " ".join(self.steps.values()))
        also = self.pick(list(self.values))
        self.exact = [name for name in self.values if name not in used or name == also]
        self.inexact = [self.add(self.inexact_total())] if self.flip() else []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def flip(self):
        return self.pick([False, True])

    def axis(self, x):
        return self.pick(range(-x.ndim, x.ndim))

    def axes(self, x):
        return tuple(axis for axis in range(x.ndim) if self.flip()) if self.flip() else None

    def compute(self, expression):
        with np.errstate(all="ignore"):
            return np.asarray(eval(expression, scope_for(np) | self.values))

    def add(self, expression):
        name = f"v{len(self.values)}"
        self.values[name] = self.compute(expression)
        self.steps[name] = expression
        return name

    def add_tidily(self, expression):
        value = self.compute(expression)
        if value.size > MOST_ELEMENTS or value.ndim > 5:
            return
        if kind_of(value) == "f" and not is_tidy(value):
            expression = f"xp.round(xp.clip({expression}, -{LARGEST_FLOAT}, {LARGEST_FLOAT}))"
        self.add(expression)

    def add_input(self, value):
        name = f"v{len(self.values)}"
        self.inputs[name] = self.values[name] = np.asarray(value)
        return name

    def new_input(self, shape, dtype=None):
        dtype = np.dtype(dtype or self.pick(TYPES))
        numbers = self.rng.integers(-9, 10, shape)
        if dtype.kind == "b":
            numbers = numbers > 0
        elif dtype.kind == "f":
            special = self.pick([0.0, 1.0, 2.0, np.nan, np.inf, -np.inf])
            numbers = np.where(self.rng.random(shape) < 0.05, special, numbers / 4)
        elif self.pick([False, False, True]):
            numbers = self.rng.integers(0, 2**64, shape, "uint64")
        return self.add_input(np.asarray(numbers).astype(dtype))

    def partner(self, x, fits, shape):
        """An earlier value whose shape fits, or a new input, of a type that both promote alike."""
        earlier = [name for name, value in self.values.items() if fits(value.shape)]
        name = self.pick(earlier) if earlier and self.flip() else self.new_input(shape, x.dtype)
        other = self.values[name]
        promoted = np.empty(0, np.result_type(x, other))
        is_standard = kind_of(x) == kind_of(other) == kind_of(promoted)
        return name if is_standard else f"cast({name}, '{x.dtype}')"

    def broadcast_partner(self, x):
        def fits(shape):
            pairs = zip(reversed(shape), reversed(x.shape), strict=False)
            return math.prod(shape) * x.size < 10**7 and all(
                a == b or 1 in (a, b) for a, b in pairs
            )

        shape = [self.pick([extent, 1]) for extent in x.shape[self.pick(range(x.ndim + 1)) :]]
        return self.partner(x, fits, shape)

    def number(self, x):
        return self.pick({"b": [True, False], "i": [2, 0, 1, 7], "f": [0.5, 0, -2, 3]}[kind_of(x)])

    def key(self, x):
        items = []
        count = self.pick([3, 1, 17])
        for extent in x.shape[: self.pick(range(x.ndim, -1, -1))]:
            form = self.pick(["slice", "whole", "position", "array"]) if extent else "whole"
            if form == "slice":
                start, stop = (
                    self.pick(["", "", "", 1, -2, extent // 2, extent + 1]) for _ in range(2)
                )
                items.append(f"{start}:{stop}:{self.pick([1, -1, 2, -3])}")
            elif form == "position":
                items.append(str(self.pick(range(-extent, extent))))
            elif form == "array":
                shape = self.pick([(count,), (2, 1), ()])
                items.append(self.add_input(self.rng.integers(-extent, extent, shape, "int32")))
            else:
                items.append(":")
        if self.pick([False, False, True]):
            items.insert(self.pick(range(len(items) + 1)), "None")
        return ", ".join([*items, "..."])

    def inexact_total(self):
        """Its terms are not negative, so that nothing cancels."""
        name = self.pick(list(self.values))
        x = self.values[name]
        terms = self.pick(INEXACT).format(f"xp.clip(cast({name}, 'float32'), -64, 64)")
        return f"xp.sum({terms}, axis={self.axes(x)})"

    def run(self, *inputs, evaluated=()):
        scope = scope_for(lf) | dict(zip(self.inputs, inputs, strict=True))
        for name, expression in self.steps.items():
            scope[name] = eval(expression, scope)
            if name in evaluated:
                lf.eval(scope[name])
        return [scope[name] for name in self.exact + self.inexact]

    def check(self, results):
        for name, result in zip(self.exact + self.inexact, results, strict=True):
            if name in self.exact:
                assert_same(result, self.values[name])
            else:
                np.testing.assert_allclose(np.asarray(result), self.values[name], 1e-4, strict=True)

    def __str__(self):
        lines = [f"{name} = {self.steps.get(name) or repr(x)}" for name, x in self.values.items()]
        return "\n".join([*lines, f"results: {self.exact + self.inexact}"])


# Each step gives an expression of the array `x` that is called `name`, or None if it has none.


def unary(program, name, x):
    return f"xp.{program.pick(UNARY[kind_of(x)])}({name})"


def binary(program, name, x):
    other = program.broadcast_partner(x) if program.flip() else f"({program.number(x)})"
    first, second = (name, other) if program.flip() else (other, name)
    return f"{first} {program.pick(BINARY[kind_of(x)])} {second}"


def choice(program, name, x):
    other = program.broadcast_partner(x)
    if kind_of(x) == "b" or program.flip():
        return f"xp.where({name} != {program.number(x)}, {name}, {other})"
    return f"xp.{program.pick(['minimum', 'maximum'])}({name}, {other})"


def cast(program, name, x):
    return f"cast({name}, '{program.pick(TYPES)}')"


def reduction(program, name, x):
    functions = ["sum", "any", "all", "count_nonzero"]
    functions += ["max", "min", "argmax", "argmin"] if x.size else []
    functions += ["prod"] if kind_of(x) == "i" else []
    function = program.pick(functions)
    axes = program.axes(x) if "arg" not in function else program.axis(x) if x.ndim else None
    return f"xp.{function}({name}, axis={axes}, keepdims={program.flip()})"


def scan(program, name, x):
    function = program.pick(["sum", "prod"]) if kind_of(x) == "i" else "sum"
    if x.ndim:
        options = f"axis={program.axis(x)}, include_initial={program.flip()}"
        return f"xp.cumulative_{function}({name}, {options})"


def view(program, name, x):
    order = program.rng.permutation(x.ndim).tolist()
    return program.pick(
        [
            f"xp.permute_dims({name}, {order})",
            f"xp.reshape({name}, {[x.shape[axis] for axis in order]})",
            f"{name}.ravel()",
            f"xp.flip({name}, axis={program.axes(x)})",
            f"xp.broadcast_to({name}, {(3, *x.shape)})",
        ]
    )


def rearrangement(program, name, x):
    if x.ndim:
        axis = program.axis(x)
        return program.pick(
            [
                f"xp.roll({name}, {program.pick([1, -2, 40])}, axis={axis})",
                f"xp.repeat({name}, 2, axis={axis})",
                f"xp.tile({name}, (2, 1))",
                f"xp.diff({name}, axis={axis})",
                f"xp.sort({name}, axis={axis})",
                f"xp.argsort({name}, axis={axis}, stable=True)",
                f"xp.tril(xp.stack([{name}, {name}]), k=1)",
            ]
        )


def joining(program, name, x):
    if x.ndim:
        other = program.partner(x, lambda shape: shape == x.shape, x.shape)
        return f"xp.{program.pick(['concat', 'stack'])}([{name}, {other}], axis={program.axis(x)})"


def indexing(program, name, x):
    return f"{name}[{program.key(x)}]"


def assignment(program, name, x):
    key = program.key(x)
    selected = program.compute(f"{name}[{key}]")
    values = program.pick(
        [
            lambda: program.number(x),
            lambda: program.new_input(selected.shape[program.flip() :], x.dtype),
            lambda: f"xp.flip({name}[{key}])",
        ]
    )()
    return f"assigned({name}, s_[{key}], {values})"


def masking(program, name, x):
    mask = program.new_input(x.shape[: program.pick(range(x.ndim, -1, -1))], "bool")
    if program.flip():
        return f"assigned({name}, {mask}, {program.number(x)})"
    program.is_traceable = False
    selected = f"{name}[{mask}]"
    return program.pick([selected, f"assigned({name}, {mask}, xp.flip({selected}))"])


def product(program, name, x):
    # A float32 holds the sum of that many products exactly.
    if x.ndim and kind_of(x) != "b" and x.shape[-1] <= 256:
        inner = x.shape[-1]
        shape = program.pick([(inner, program.pick(EXTENTS)), (inner,)])
        other = program.partner(x, lambda shape: len(shape) < 3 and shape[:1] == (inner,), shape)
        return f"{name} @ {other}"


STEPS = [binary, reduction, view, indexing, product, unary, cast, scan, assignment, binary]
STEPS += [choice, joining, rearrangement, masking]


@hypothesis.settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
)
@hypothesis.given(
    seed=st.integers(0, 2**32), steps=st.lists(st.sampled_from(STEPS), min_size=4, max_size=14)
)
def test_a_random_program_gives_what_numpy_gives(device, seed, steps):
    program = Program(seed, steps)
    hypothesis.note(program)
    inputs = [lf.asarray(value, device=device) for value in program.inputs.values()]
    results = program.run(*inputs, evaluated=[program.pick(list(program.values))])
    if program.flip():
        lf.eval(*results)
    program.check(results)
    if program.is_traceable:
        compiled = lf.compile(program.run)
        for _ in ("traced", "replayed"):
            program.check(compiled(*inputs))
    for given, value in zip(inputs, program.inputs.values(), strict=True):
        assert_same(given, value)
