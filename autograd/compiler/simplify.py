"""From the traced graph to a shorter list of terms that computes the same numbers.

Compound ops are opened up, steps that do nothing (`x * 1`) are dropped, and a product
that is only ever added becomes part of its sum.
"""

from collections.abc import Collection
from functools import reduce
from typing import Any

import numpy as np

from ..arrays import reductions
from ..arrays.apply import as_tensor
from ..arrays.cells import Cell
from ..arrays.indexing import index
from ..arrays.ops import ArrayOp, reshape
from ..calculus.walks import ancestors
from ..engine import Node, Op
from ..scalar import ops, sums
from .places import Place
from .tape import Tape, TraceError
from .terms import Kind, Term

PAIRS = 4  # in one scalar sum of products. Each length needs a kernel of its own


class Graph:
    def __init__(self, inputs: list[Node], tape: Tape) -> None:
        self.tape = tape
        self.terms: list[Term] = []
        self.captured: dict[Node, Term] = {}
        self.of: dict[Node, Term] = {node: Term(None, [], node.shape) for node in inputs}
        self.in_update = False  # an optimiser's arithmetic may round otherwise, if that is quicker
        self.constants: dict[Term, Any] = {}
        self._known: dict[object, Term] = {}
        self._once: dict[tuple[Op, Term], Term] = {}  # each elementwise op on one input
        self.one, self.zero = self.constant(1.0), self.constant(0.0)

    def constant(self, data: Any) -> Term:
        key = float(data).hex() if isinstance(data, float) else id(data)
        if key not in self._known:
            self._known[key] = Term(None, [], np.shape(data))
            self.constants[self._known[key]] = data
        return self._known[key]

    def add(self, roots: Collection[Any]) -> list[Term]:
        """Take in nodes, with all that they depend on."""
        for node in ancestors(roots, lambda node: () if node in self.of else node.operands):
            if node not in self.of:
                self.of[node] = self._term(node)
        return [self.of[root] if isinstance(root, Node) else self.constant(root) for root in roots]

    def _term(self, node: Node) -> Term:
        op, saved, n = node.op, node.saved, len(node.operands)
        if isinstance(node, Cell):
            return self.new(index, [self.of[node.owner]], (), (node.at,))
        if node.born < self.tape.start:  # captured by the function, not made by it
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
        if node in self.tape.first_pieces:
            return inputs[1]
        if op is sums.dot:
            pairs = zip(inputs[: n // 2], inputs[n // 2 :], strict=False)
            inputs = [self.new(ops.mul, list(pair), ()) for pair in pairs] + inputs[n - n % 2 :]
        if op in (sums.dot, sums.total):
            return reduce(lambda a, b: self._plainest(ops.add, [a, b], ()), inputs, self.zero)
        return self._plainest(op, inputs, node.shape, saved[n:-1])

    def _plainest(
        self, op: Op, inputs: list[Term], shape: tuple[int, ...], params: tuple[Any, ...] = ()
    ) -> Term:
        if op in (ops.identity, ops.detach) or (op is reshape and shape == inputs[0].shape):
            return inputs[0]
        if op is ops.power and inputs[1] is self.constant(2.0):
            op, inputs = ops.mul, [inputs[0], inputs[0]]
        if op is ops.power and inputs[1] is self.constant(0.5) and shape:  # as NumPy has it
            op, inputs = ops.sqrt, inputs[:1]
        if op in (ops.mul, ops.power) and inputs[1] is self.one:
            return inputs[0]
        if op is ops.mul and inputs[0] is self.one:
            return inputs[1]
        if op is ops.gelu:  # its rule needs the same normal_cdf
            op, inputs = ops.mul, [*inputs, self._plainest(ops.normal_cdf, inputs, shape)]
        if op in ops.TABLE and len(inputs) == 1:
            return self._once.setdefault((op, inputs[0]), self.new(op, inputs, shape))
        if op is ops.greater and inputs[1] is self.zero:  # so that only relu's result is kept
            inputs = [self._once.get((ops.relu, inputs[0]), inputs[0]), self.zero]
        if op is ops.div and self.in_update and shape and not inputs[1].shape:
            op, inputs = ops.mul, [inputs[0], self.new(op, [self.one, inputs[1]], ())]
        return self.new(op, inputs, shape, params)

    def new(
        self, op: Op, inputs: list[Term], shape: tuple[int, ...], params: tuple[Any, ...] = ()
    ) -> Term:
        self.terms.append(Term(op, inputs, shape, params))
        return self.terms[-1]

    def put(self, term: Term, home: Place) -> Term:
        """Have the term's numbers end up in this place."""
        if term.kind in (Kind.GIVEN, Kind.MOVE) or term.home is not None:
            term = self.new(ops.identity, [term], term.shape)
        term.home = home
        return term

    def check(self, terms: list[Term]) -> None:
        """Have a run fail unless these are finite. Inf and nan get through + - * by themselves."""
        implied: set[Term] = set()
        todo = list(terms)
        for term in todo:  # the list grows as we go
            if term.op in (ops.add, ops.sub, ops.mul) and 0 not in term.shape:
                todo += [x for x in term.inputs if x not in implied]
                implied.update(term.inputs)
        for term in [x for x in dict.fromkeys(terms) if x not in implied]:
            if term.kind not in (Kind.NUMBER, Kind.CELLS, Kind.FOLD):
                term = self.new(ops.identity, [term], term.shape)
            term.checked = True

    def finish(self) -> list[Term]:
        """The terms that are needed, level by level, with those of one op side by side."""
        for term in self._needed():
            if product := [x for x in term.inputs if x.op is ops.mul and x.is_private()]:
                _take_in(term, product[-1])
        return sorted(self._needed(), key=lambda x: (x.level, x.op.name, len(x.inputs), x.checked))

    def _needed(self) -> list[Term]:
        needed = []
        for term in self.terms:
            term.users = []
        for term in reversed(self.terms):
            if term.users or term.checked or term.home is not None:
                needed.append(term)
                for x in term.inputs:
                    x.users.append(term)
        return needed[::-1]


def _take_in(term: Term, product: Term) -> None:
    """If the term is a sum, it does this multiplication itself."""
    if term.op is reductions.total and term.kind is Kind.FOLD:
        term.inputs = product.inputs
    elif term.op is ops.add and not term.shape:
        (a, b), (rest,) = product.inputs, (x for x in term.inputs if x is not product)
        goes_on = rest.op is sums.dot and rest.is_private() and len(rest.inputs) // 2 < PAIRS
        *factors, bias = rest.inputs if goes_on else [rest]
        n = len(factors) // 2
        term.op, term.inputs = sums.dot, [*factors[:n], a, *factors[n:], b, bias]
