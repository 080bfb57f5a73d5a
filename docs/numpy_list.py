"""The list of NumPy's and SciPy's functions in api.md. Run this to write it from the tables."""

from pathlib import Path

from autograd.arrays.numpy_api.families import FAMILIES

PAGE, MARK = Path(__file__).with_name("api.md"), "<!-- numpy_list.py -->"


def page():
    rows = ["| Family | Functions |", "|---|---|"]
    for family, table in FAMILIES.items():
        names = sorted(name.removeprefix("np.").removeprefix("scipy.special.") for name in table)
        rows.append(f"| {family} | {' '.join(f'`{name}`' for name in names)} |")
    before, _, after = PAGE.read_text("utf-8").split(MARK)
    return "\n".join([before + MARK, *rows, "", MARK + after])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
