"""Einstein summation, as a chain of batched matrix products."""

import itertools
import math
import operator
import string
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.array._common import Out, check_cast, deliver
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray, viewable
from clearwing.array._products import multiply_matrices
from clearwing.array._shapes import broadcast_to

__all__ = ["einsum"]

# A label is a letter's place here. The axes under an ellipsis count down from -1, last first.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


@dataclass
class _Term:
    values: ndarray
    labels: list[int]

    def arranged(self, labels: list[int]) -> ndarray:
        return self.values.transpose([self.labels.index(label) for label in labels])

    def summed_to(self, kept: set[int]) -> "_Term":
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in kept)
        if not axes:
            return self
        return _Term(_core.reduce("sum", self.values, axes), [n for n in self.labels if n in kept])


def _read_text(text: str) -> list[Any]:
    symbols = text.replace("...", "@")
    if "@" in text or set(symbols) - set(_LETTERS + "@"):
        raise ValueError(f"invalid subscript in {text!r}: only letters and an ellipsis are allowed")
    return [... if symbol == "@" else _LETTERS.index(symbol) for symbol in symbols]


def _read_list(given: Any) -> list[Any]:
    labels = [label if label is ... else operator.index(label) for label in given]
    if any(label is not ... and not 0 <= label < len(_LETTERS) for label in labels):
        raise ValueError(f"subscript is not within the valid range [0, {len(_LETTERS)})")
    return labels


def _parse(arguments: tuple[Any, ...]) -> tuple[list[Any], list[list[Any]], list[Any] | None]:
    """Return the operands, the labels of each, and those of the result if they are given."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if not isinstance(arguments[0], str):
        pairs = len(arguments) // 2 * 2
        output = _read_list(arguments[-1]) if len(arguments) > pairs else None
        return list(arguments[:pairs:2]), [_read_list(each) for each in arguments[1::2]], output
    inputs, arrow, result = arguments[0].replace(" ", "").partition("->")
    labels = [_read_text(text) for text in inputs.split(",")]
    if len(labels) != len(arguments) - 1:
        raise ValueError(
            f"the subscripts name {len(labels)} operands, but {len(arguments) - 1} were given"
        )
    return list(arguments[1:]), labels, _read_text(result) if arrow else None


def _expanded(labels: list[Any], hidden: int) -> list[int]:
    if labels.count(...) > 1:
        raise ValueError("subscripts may hold only one ellipsis")
    return [n for label in labels for n in (range(-hidden, 0) if label is ... else (label,))]


def _term(values: ndarray, labels: list[Any]) -> _Term:
    """A label that is repeated takes the diagonal."""
    labels = _expanded(labels, values.ndim - len(labels) + 1)
    if len(labels) != values.ndim:
        raise ValueError(f"an operand of shape {values.shape} has {len(labels)} subscripts")
    lengths: dict[int, int] = {}
    strides: Counter[int] = Counter()
    for label, length, stride in zip(labels, values.shape, values.strides, strict=True):
        if lengths.setdefault(label, length) != length:
            raise ValueError(f"the axes of {values.shape} that share a subscript differ in length")
        strides[label] += stride
    return _Term(values._strided(list(lengths.values()), list(strides.values())), list(lengths))


def _output_labels(
    given: list[Any] | None, inputs: list[list[Any]], terms: list[_Term]
) -> list[int]:
    known = {label for term in terms for label in term.labels}
    hidden = sum(label < 0 for label in known)
    if given is None:
        counts = Counter(itertools.chain(*inputs))
        given = [..., *sorted(n for n in counts if n is not ... and counts[n] == 1)]
    if hidden and ... not in given:
        raise ValueError("the output has no ellipsis for the axes that the inputs' ellipses cover")
    labels = _expanded(given, hidden)
    if len(set(labels)) < len(labels) or not known.issuperset(labels):
        raise ValueError("each subscript of the output must be there once, and among the inputs'")
    return labels


def _contract(a: _Term, b: _Term, kept: set[int], lengths: dict[int, int]) -> _Term:
    a, b = a.summed_to(kept | set(b.labels)), b.summed_to(kept | set(a.labels))
    batch = [n for n in a.labels if n in b.labels and n in kept]
    depth = [n for n in a.labels if n not in kept]
    rows, columns = (
        [n for n in a.labels if n not in b.labels],
        [n for n in b.labels if n not in a.labels],
    )

    def matrices(term: _Term, *groups: list[int]) -> ndarray:
        sizes = [math.prod(lengths[n] for n in group) for group in groups]
        return term.arranged(list(itertools.chain(*groups))).reshape(sizes)

    left, right = matrices(a, batch, rows, depth), matrices(b, batch, depth, columns)
    labels = batch + rows + columns
    product = multiply_matrices(left, right) if depth else left * right
    return _Term(product.reshape([lengths[n] for n in labels]), labels)


def _contract_cheapest(
    terms: list[_Term], output: list[int], lengths: dict[int, int]
) -> list[_Term]:
    def work(pair: tuple[int, int]) -> int:
        return math.prod(lengths[n] for n in {*terms[pair[0]].labels, *terms[pair[1]].labels})

    pair = min(itertools.combinations(range(len(terms)), 2), key=work)
    others = [term for number, term in enumerate(terms) if number not in pair]
    kept = set(output).union(*(term.labels for term in others))
    return [_contract(terms[pair[0]], terms[pair[1]], kept, lengths), *others]


def einsum(
    *operands: Any,
    dtype: Any = None,
    optimize: Any = False,
    out: Out = None,
    casting: str = "safe",
    order: str = "K",
) -> ndarray:
    """Return a sum of products that subscripts describe. The cheapest pair always goes first."""
    given, inputs, output = _parse(operands)
    if len(given) == 1 and out is None:
        # What sums nothing is a view, whatever the dtype asked for.
        term = _term(viewable(given[0]), inputs[0])
        if len(labels := _output_labels(output, inputs, [term])) == len(term.labels):
            return term.arranged(labels)
    arrays = [asarray(operand) for operand in given]
    if dtype is None:
        dtype = np.result_type(*(a.dtype for a in arrays))
    for a in arrays:
        check_cast(a.dtype, dtype, casting)
    terms = [
        _term(a.astype(dtype, copy=False), labels) for a, labels in zip(arrays, inputs, strict=True)
    ]
    output = _output_labels(output, inputs, terms)
    lengths: dict[int, int] = {}
    for term in terms:
        for label, length in zip(term.labels, term.values.shape, strict=True):
            lengths[label] = np.broadcast_shapes(lengths.get(label, 1), length)[0]
    for term in terms:
        term.values = broadcast_to(term.values, [lengths[n] for n in term.labels])
    while len(terms) > 1:
        terms = _contract_cheapest(terms, output, lengths)
    result = terms[0].summed_to(set(output)).arranged(output)
    return deliver(asarray(result, order="C"), out, casting)
