"""Walk back through a graph, along whichever edges matter to the caller."""

from collections.abc import Callable, Iterable

from ..engine import Node


def ancestors(roots: Iterable[object], behind: Callable[[Node], Iterable[object]]) -> list[Node]:
    """The nodes among the roots and all that `behind` leads to, oldest first."""
    nodes = list({root: None for root in roots if isinstance(root, Node)})
    seen = set(nodes)
    for node in nodes:  # the list grows as we go
        for operand in behind(node):
            if isinstance(operand, Node) and operand not in seen:
                seen.add(operand)
                nodes.append(operand)
    return sorted(nodes, key=lambda node: node.born)
