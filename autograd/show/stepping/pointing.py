"""Grids that can be pointed at: the HTML, and the numbers that cells.js needs to go with it."""

import numpy as np

from ...arrays.convert import Array
from ..documents import heat
from ..documents.blocks import MOST_CELLS, Grid, Working
from ..documents.html import Html, Printed, image_size
from ..maths.cells import Pick, Place, Template
from ..maths.formulas import Number, Symbol
from ..maths.notation import text
from ..maths.numerals import number

MOST_NUMBERS = 400_000  # that a page holds. The largest arrays are then only to look at.

type Json = dict[str, object]


class Pointable(Html):
    """`arrays`, `images` and `workings` fill as it writes; each grid has its number in them."""

    def __init__(self, sizes: list[int]) -> None:
        """`sizes` are those of the arrays to come."""
        in_order = np.sort(sizes)
        self.most = in_order[np.cumsum(in_order) <= MOST_NUMBERS].max(initial=MOST_CELLS)
        self.arrays: list[Json] = []
        self.workings: list[Json] = []
        self.images: dict[str, int] = {}
        self._known: dict[tuple[str, int, bytes], int] = {}

    def marks(self, grid: Grid) -> str:
        if grid.array.size > self.most:
            return ""
        marks = f' data-array="{self._array(grid.symbol, grid.digits)}"'
        if grid.working:
            self.workings.append(self._working(grid.working))
            marks += f' data-working="{len(self.workings) - 1}"'
        return marks

    def heat_map(self, grid: Grid, darkest: float) -> str:
        tiles = heat.tiled(grid.array)
        if grid.array.size > self.most:
            tiles = heat.shrunk(tiles[:8, :8], 48)
        address, width, height = heat.image(tiles, darkest)
        image = self.images.setdefault(address, len(self.images))
        return f'<img alt="heat map" data-image="{image}" {image_size(width, height)}>'

    def _array(self, source: Symbol | Number, digits: int) -> int:
        array = np.asarray(source.value)
        name = text(source) if isinstance(source, Symbol) else ""
        key = name, digits, array.tobytes()
        if key not in self._known:
            self._known[key] = len(self.arrays)
            cells = " ".join(number(x, digits) for x in array.ravel().tolist())
            self.arrays.append({"name": name, "shape": array.shape, "cells": cells})
        return self._known[key]

    def _working(self, working: Working) -> Json:
        found: Json = {"name": working.name(Printed())}
        shape = np.shape(working.result.value)
        if whole := working.whole(Printed()):
            found["whole"] = self._template(whole, working.digits)
        elif np.prod(shape) <= MOST_CELLS:  # few enough to write out one by one
            each = (working.single(Printed(), at) for at in np.ndindex(shape))
            found["each"] = [one and self._template(one, working.digits) for one in each]
        return found

    def _template(self, template: Template, digits: int) -> Json | None:
        holes: list[object] = []
        for hole in template.holes:
            if isinstance(hole, Place):
                holes.append({"along": _index(hole.along)})
            elif not isinstance(hole, Pick):
                holes.append(hole._asdict())
            elif np.size(hole.source.value) > self.most:
                return None
            else:
                array = self._array(hole.source, digits)
                holes.append({"array": array, "indices": list(map(_index, hole.indices))})
        return {"names": template.names, "numbers": template.numbers, "holes": holes}


def _index(index: Array) -> Json:
    return {"shape": index.shape, "cells": index.ravel().tolist()}
