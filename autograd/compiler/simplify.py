"""From the traced graph to a shorter list of terms that computes the same numbers.

Compound ops are opened up, and steps that do nothing (`x * 1`, `x + 0`) are dropped. In scalar
code, each run of `+` and `*` becomes one sum of products, added in the order that it was written.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays.apply import as_tensor
from ..arrays.cells import Cell
from ..arrays.indexing import index
from ..arrays.ops import ArrayOp
from ..calculus.walks import ancestors
from ..engine import Node, Op, Value
from ..scalar import ops, sums
from .tape import TraceError

DOTS = sums.dot  # here its inputs are x1, y1, x2, y2, ...


@dataclass(eq=False, slots=True)
class Term:
    op: Any  # None for a constant, or for numbers that come from outside
    inputs: list["Term"]
    shape: tuple = ()
    params: tuple = ()
    scalar: bool = False  # from a Value, not a Tensor
    data: Any = None  # a constant's numbers
    uses: int = 0
    level: int = 0  # terms on one level do not depend on each other
    place: Any = None  # each cell's position in the buffer, once it has one


class Graph:
    def __init__(self, inputs: list[Node], start: int) -> None:
        self.start = start  # older nodes were captured by the function, not made by it
        self.terms: list[Term] = []
        self.captured: dict[Node, Term] = {}
        self.of: dict[Node, Term] = {node: Term(None, [], node.shape) for node in inputs}
        self.in_update = False  # an optimiser's arithmetic may round otherwise, if that is quicker
        self._constants: dict[Any, Term] = {}
        self.one, self.zero = self.constant(1.0), self.constant(0.0)

    def constant(self, data: Any) -> Term:
        key = float(data).hex() if isinstance(data, float) else id(data)
        if key not in self._constants:
            self._constants[key] = Term(None, [], np.shape(data), data=data)
        return self._constants[key]

    def add(self, roots: list) -> list[Term]:
        """Take in nodes, with all that they depend on."""
        for node in ancestors(roots, lambda node: () if node in self.of else node.operands):
            if node not in self.of:
                self.of[node] = self._term(node)
        return [self.of[root] if isinstance(root, Node) else self.constant(root) for root in roots]

    def _term(self, node: Node) -> Term:
        op, saved, n = node.op, node.saved, len(node.operands)
        if isinstance(node, Cell):
            return self._new(index, [self.of[node.owner]], node, (node.at,))
        if node.born < self.start:
            if op is not None:
                raise TraceError(
                    f"The function uses a result of {op.name} that was computed outside it, which "
                    "would not follow its inputs. Compute it inside, or use its .detach()."
                )
            return self.captured.setdefault(node, Term(None, [], node.shape))
        if op is None:
            return self.constant(node.peek())
        if isinstance(op, ArrayOp) and op.compound:
            arrays = map(as_tensor, node.operands)
            return self.add([op.forward(*arrays, *saved[n:-1])])[0]
        inputs = [
            self.of[operand] if isinstance(operand, Node) else self.constant(number)
            for operand, number in zip(node.operands, saved, strict=False)
        ]
        if op in (ops.identity, ops.detach):
            return inputs[0]
        if op is ops.power and inputs[1] is self.constant(2.0):
            op, inputs = ops.mul, [inputs[0], inputs[0]]
        idle = {ops.add: self.zero, ops.mul: self.one, ops.power: self.one}.get(op)
        if idle and inputs[1] is idle:
            return inputs[0]
        if idle and inputs[0] is idle and op is not ops.power:
            return inputs[1]
        if self.in_update and op in (ops.mul, ops.div):
            op, inputs = self._scalars_gathered(op, inputs)
        return self._new(op, inputs, node, saved[n:-1])

    def _scalars_gathered(self, op: Op, inputs: list[Term]) -> tuple[Op, list[Term]]:
        """s * (array / t) as array * (s / t), and the like: one pass over the array."""
        array, scalar = inputs if op is ops.div or inputs[0].shape else inputs[::-1]
        if scalar.shape or not array.shape:
            return op, inputs
        factor = self.one
        if array.op is ops.mul and not array.inputs[1].shape:
            array, factor = array.inputs
        elif op is ops.mul:
            return op, [array, scalar]
        self.terms.append(Term(op, [factor, scalar]))
        return ops.mul, [array, self.terms[-1]]

    def _new(self, op: Op, inputs: list[Term], node: Node, params: tuple) -> Term:
        if op is sums.dot:
            n = len(inputs) // 2
            pairs = [x for pair in zip(inputs[:n], inputs[n:], strict=False) for x in pair]
            inputs = pairs + ([inputs[-1], self.one] if len(inputs) % 2 else [])
        elif op is sums.total:
            op, inputs = DOTS, [x for term in inputs for x in (term, self.one)]
        self.terms.append(Term(op, inputs, node.shape, params, isinstance(node, Value)))
        return self.terms[-1]

    def finish(self, results: list[Term]) -> list[Term]:
        """The terms that the results need, with scalar sums fused, each on its level."""
        for term in self._needed(results):
            if term.scalar and term.op is ops.add:
                first, second = sorted(term.inputs, key=_length, reverse=True)
                inputs = first.inputs if _length(first) else self._factors(first)
                inputs += self._factors(second)  # in place: a long sum takes linear time
                if _length(first):
                    first.inputs = []
                term.op, term.inputs = DOTS, inputs
        terms = self._needed(results)
        for term in terms:
            term.level = 1 + max([x.level for x in term.inputs], default=0)
        return terms

    def _factors(self, term: Term) -> list[Term]:
        private = term.scalar and term.op is ops.mul and term.uses == 1
        return list(term.inputs) if private else [term, self.one]

    def _needed(self, results: list[Term]) -> list[Term]:
        for term in self.terms:
            term.uses = 0
        for term in results:
            term.uses += 1
        for term in reversed(self.terms):
            if term.uses:
                for x in term.inputs:
                    x.uses += 1
        return [term for term in self.terms if term.uses]


def fewest_checks(must_be_finite: list[Term]) -> list[Term]:
    """Without the terms whose inf or nan would reach another of them, through + - and *."""
    implied: set[Term] = set()
    todo = list(must_be_finite)
    for term in todo:  # the list grows as we go
        if term.op in (ops.add, ops.sub, ops.mul) and 0 not in term.shape:
            todo += [x for x in term.inputs if x not in implied]
            implied.update(term.inputs)
    return [term for term in must_be_finite if term not in implied]


def _length(term: Term) -> int:
    """The length of a sum that nothing else uses, and that can therefore be carried on."""
    return len(term.inputs) if term.op is DOTS and term.uses == 1 else 0
