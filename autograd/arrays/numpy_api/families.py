"""Every family's table, under its heading in docs/api.md."""

from . import curves, elementwise, linalg, moves, products, questions, special, statistics, sums

FAMILIES = {
    "Cell by cell": elementwise.TABLE,
    "`scipy.special`": special.TABLE,
    "Moving cells": moves.TABLE,
    "Sums and differences": sums.TABLE,
    "Curves through points": curves.TABLE,
    "Sorting and statistics": statistics.TABLE,
    "Products": products.TABLE,
    "Linear algebra": linalg.TABLE,
    "Answered from the data": questions.TABLE,
}
