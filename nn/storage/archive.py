"""Named arrays in an .npz file, which is written whole or not at all."""

import io
import os
import zipfile
from pathlib import Path

import numpy as np

from autograd.arrays import Array


def write(path: str | os.PathLike[str], arrays: dict[str, Array]) -> None:
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: make the folder {target.parent} first.")
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)  # a private file stays private
            with zipfile.ZipFile(file, "w") as archive:  # np.savez takes some names for options
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> dict[str, Array]:
    with open(Path(path).expanduser(), "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:  # np.load would mix up "a" and "a.npy"
                return {
                    name.removesuffix(".npy"): np.lib.format.read_array(
                        io.BytesIO(archive.read(name)), allow_pickle=False
                    )
                    for name in archive.namelist()
                }
        except Exception as error:  # zip, zlib and NumPy each have their own ways to say so
            raise ValueError(
                f"{path} is damaged, or was not written by nn.save ({error}). Use another copy."
            ) from None
