"""A validated `matrices` dataset, and its stored form: an array a file, and a manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from traitgraph.arrays import Floats
from traitgraph.io.matrices.files import (
    read_matrices,
)
from traitgraph.io.options import MatrixFiles
from traitgraph.io.report import DatasetReport, Row, known_trait
from traitgraph.io.source import Checksum
from traitgraph.limits import DEFAULT_LIMITS, Limits
from traitgraph.progress import Progress, silent
from traitgraph.store.manifest import make_folder, write_manifest
from traitgraph.study import Study, TraitCorrelation, info_frame
from traitgraph.tails import neg_log10_p_from_z

if TYPE_CHECKING:
    from traitgraph.study import Study


_ARRAYS = ("beta", "se", "neg_log10_p", "n")


@dataclass(frozen=True)
class MatrixDataset:
    """Aligned matrices, which jobs use as they are."""

    study: Study
    sources: Sequence[Checksum] = ()

    @property
    def traits(self) -> tuple[str, ...]:
        return self.study.traits

    def row_count(self, trait: str | None = None) -> int:
        """How many rows `rows` has to give."""
        known_trait(trait, self.traits)
        return len(self.study.variants)

    def rows(self, trait: str | None = None, limit: int = 100, offset: int = 0) -> list[Row]:
        """A trait's column, by default the first, in the order of the file."""
        column = self.traits.index(known_trait(trait, self.traits))
        total, study = len(self.study.variants), self.study
        chosen = np.arange(min(offset, total), min(offset + limit, total))

        def cells(values: Floats | None) -> Floats | None:
            if values is None:
                return None
            return np.broadcast_to(values, study.beta.shape)[chosen, column, None]

        beta = study.beta[chosen, column, None]
        part = Study((), (), beta, cells(study.se), cells(study.neg_log10_p), cells(study.n))
        numbers = {name: getattr(part, name) for name in _ARRAYS}
        if part.se is not None or part.neg_log10_p is not None:
            numbers["z"] = part.z()
            if part.neg_log10_p is None:
                numbers["neg_log10_p"] = neg_log10_p_from_z(part.z())
        frame = pd.DataFrame({name: v[:, 0] for name, v in numbers.items() if v is not None})
        if study.variant_info is not None:
            frame = frame.join(study.variant_info.take(chosen).reset_index(drop=True))
        frame["variant"] = [study.variants[row] for row in chosen]
        return [Row.model_validate(row) for row in _without_nan(frame).to_dict("records")]

    def save(self, folder: Path) -> None:
        """Write what `load` reads."""
        study, correlation = self.study, self.study.trait_correlation
        arrays = {name: getattr(study, name) for name in _ARRAYS}
        arrays["trait_correlation"] = None if correlation is None else correlation.matrix
        arrays = {name: values for name, values in arrays.items() if values is not None}
        make_folder(folder)
        for name, values in arrays.items():
            np.save(folder / f"{name}.npy", values)
        info = study.variant_info
        write_manifest(
            folder,
            layout="matrices",
            variants=study.variants,
            traits=study.traits,
            arrays=list(arrays),
            variant_info=None if info is None else _without_nan(info).to_dict("list"),
            null_variants=correlation and correlation.null_variants,
            null_p_threshold=correlation and correlation.null_p_threshold,
            cases=dict(study.cases),
            from_z=sorted(study.from_z),
        )

    @classmethod
    def load(cls, folder: Path, manifest: dict[str, Any]) -> Self:
        """Open what `save` wrote. Large arrays are mapped, so that showing rows reads little."""
        variants, traits = tuple(manifest["variants"]), tuple(manifest["traits"])
        large = len(variants) * len(traits) > 2**20
        arrays = {
            name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c" if large else None))
            for name in manifest["arrays"]
        }
        info, correlation = manifest["variant_info"], None
        if "trait_correlation" in arrays:
            correlation = TraitCorrelation(
                arrays["trait_correlation"], manifest["null_variants"], manifest["null_p_threshold"]
            )
        return cls(
            Study(
                variants,
                traits,
                arrays["beta"],
                arrays.get("se"),
                arrays.get("neg_log10_p"),
                arrays.get("n"),
                None if info is None else info_frame(variants, info),
                correlation,
                cases=manifest.get("cases", {}),
                from_z=frozenset(manifest.get("from_z", ())),
            )
        )


def _without_nan(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), None)


def store_matrices(
    files: MatrixFiles, folder: Path, limits: Limits = DEFAULT_LIMITS, progress: Progress = silent
) -> DatasetReport:
    """Read and check everything, and write it where `open_dataset` can open it."""

    study, report = read_matrices(files, limits, progress)
    MatrixDataset(study).save(folder)
    return report
