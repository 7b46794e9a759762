"""The matrices that were analysed, kept for users to download."""

import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from traitgraph.reporting.table_files import cells_of
from traitgraph.result import TableMakers

if TYPE_CHECKING:
    import pandas as pd

    from traitgraph.study import Study

FILE = "prepared.npz"
VERSION = 2
"""Version 1 had every cell of every matrix. Now a nearly empty study has only its `cells`."""
_SPARSE = 0.1


def save(study: Study, folder: Path) -> None:
    """Write the study into a job's folder."""
    import numpy as np

    np.savez(folder / FILE, allow_pickle=False, **_arrays(study))


def _arrays(study: Study) -> dict[str, Any]:
    import numpy as np

    info, correlation = study.variant_info, study.trait_correlation
    labels = {
        "version": VERSION,
        "variants": study.variants,
        "traits": study.traits,
        "info": {} if info is None else {name: cells_of(column) for name, column in info.items()},
    }
    arrays: dict[str, Any] = {
        "variants": np.frombuffer(json.dumps(labels).encode(), np.uint8),
        "beta": study.beta,
        "se": study.se,
        "neg_log10_p": study.neg_log10_p,
        "n": study.n,
        "trait_correlation": None if correlation is None else correlation.matrix,
    }
    # In a table of QTLs, each of a thousand traits has a handful of the variants.
    if np.count_nonzero(filled := np.isfinite(study.beta)) < _SPARSE * filled.size:
        cells = np.flatnonzero(filled)
        for name in ("beta", "se", "neg_log10_p", "n"):
            if arrays[name] is not None and arrays[name].shape == filled.shape:
                arrays[name] = arrays[name].take(cells)
        arrays["cells"] = cells
    return {name: values for name, values in arrays.items() if values is not None}


def tables_of(study: Study) -> TableMakers:
    """The tables that `table_makers` would give of the saved study."""
    arrays = _arrays(study)
    return _makers(arrays, partial(_table, arrays))


def table_makers(folder: Path) -> TableMakers:
    """The tables of what `save` wrote in a job's folder, if it did."""
    if not (folder / FILE).exists():
        return {}
    with zipfile.ZipFile(folder / FILE) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
    return _makers(names, partial(_saved_table, folder / FILE))


def _makers(names: Iterable[str], table: Callable[[str], pd.DataFrame]) -> TableMakers:
    return {f"prepared_{name}": partial(table, name) for name in names if name != "cells"}


def _saved_table(path: Path, name: str) -> pd.DataFrame:
    import numpy as np

    with np.load(path) as arrays:
        return _table(arrays, name)


def _table(arrays: Mapping[str, Any], name: str) -> pd.DataFrame:
    import numpy as np
    import pandas as pd

    labels, values = json.loads(arrays["variants"].tobytes()), arrays[name]
    rows, traits = pd.Index(labels["variants"], name="variant"), labels["traits"]
    if name == "variants":
        return pd.DataFrame(labels["info"], index=rows, dtype=object)
    if name == "trait_correlation":
        rows = pd.Index(traits, name="trait")
    shape = len(rows), len(traits)
    if values.ndim == 1:
        filled, values = values, np.full(shape, np.nan)
        values.put(arrays["cells"], filled)
    return pd.DataFrame(np.broadcast_to(values, shape), rows, traits)
