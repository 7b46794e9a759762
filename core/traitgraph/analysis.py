"""The one way through any method: check the arguments, prepare, fit, and record what was used."""

import inspect
import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from traitgraph.errors import LimitError
from traitgraph.harmonise.parameters import Confirmations
from traitgraph.harmonise.traits import trait_names
from traitgraph.io.source import Source, sources
from traitgraph.ld.matrix import Ld
from traitgraph.limits import DEFAULT_LIMITS, Limits
from traitgraph.method import Method
from traitgraph.progress import reporting
from traitgraph.result import Result
from traitgraph.selection.doubts import contradicting_p_values, stop_at_doubts
from traitgraph.selection.inputs import Inputs, Prepared
from traitgraph.store.dataset import Dataset, MatrixDataset
from traitgraph.store.panel import Panel
from traitgraph.study import Study

type Data = Dataset | Study | Sequence[Dataset | Study]
type Genes = str | os.PathLike[str] | pd.DataFrame | Source

_SHARED_ARGUMENTS = {
    "study": "What `read_sumstats` or `study_from_frames` gave, or a list of those.",
    "ld": "What `read_panel` gave or, for a `Study`, an `Ld` that counts the same alleles.",
    "genes": "A file or frame with the chromosome, start and end of each gene.",
    "selection_datasets": "An independent study to choose the variants on.",
    "progress": "Whether long work shows a bar; by default it does in a terminal or a notebook. "
    "A function is called with the stage, the work done and the total.",
    "limits": "The sizes past which input is refused.",
}


def run(method: Method, arguments: Mapping[str, Any]) -> Any:
    """Run a method on all the arguments of its public function. None stands for the default."""
    given = {name: value for name, value in arguments.items() if value is not None}
    shared = {name: given.pop(name, None) for name in _SHARED_ARGUMENTS}
    parameters, limits = method.parameters(**given), shared["limits"] or DEFAULT_LIMITS
    if (getattr(parameters, "resamples", None) or 0) > limits.resamples:
        detail = f"The limit is {limits.resamples:,} resamples."
        raise LimitError("too_many_resamples", detail, pointer="/params/resamples")
    with sources() as source, reporting(shared["progress"]) as progress:
        genes = None if shared["genes"] is None else source(shared["genes"], "genes")
        inputs = _inputs(shared["study"], shared["ld"], genes, shared["selection_datasets"], limits)
        traits = trait_names(inputs.datasets)
        parameters.require_traits(method.trait_fields, traits, "The datasets have")
        prepared: Prepared = method.prepare(inputs, parameters, progress)
        prepared.warnings.extend(contradicting_p_values(inputs))
        rule = getattr(parameters, "prepare", None)
        if isinstance(rule, Confirmations):
            stop_at_doubts(prepared.warnings, inputs, rule)
        outcome = method.fit(prepared, parameters, progress)
        result = result_of(outcome)
        if isinstance(rule, Confirmations):  # some methods read further rows as they fit
            stop_at_doubts(result.warnings, inputs, rule)
        result.provenance.inputs = inputs.checksums()
    result.warnings[:0] = prepared.warnings
    result.variant_account[:0] = prepared.account
    if result.prepared is None:
        result.keep_prepared(prepared.study)
    return outcome


def result_of(outcome: Any) -> Result:
    """A method gives a result or, if others build on it, a `result` and a `model` together."""
    result: Result = outcome if isinstance(outcome, Result) else outcome.result
    return result


def _inputs(
    study: object, ld: object, genes: Source | None, selection: object, limits: Limits
) -> Inputs:
    if not isinstance(ld, Panel | Ld | None):
        raise TypeError(f"`ld` comes from read_panel or ld_from_frame, and is no {_kind(ld)}.")
    return Inputs(
        datasets=_datasets(study),
        panel=ld if isinstance(ld, Panel) else None,
        genes=genes,
        selection_datasets=[] if selection is None else _datasets(selection),
        ld=ld if isinstance(ld, Ld) else None,
        limits=limits,
    )


def _datasets(data: object) -> list[Dataset]:
    if isinstance(data, list | tuple):
        return [dataset for part in data for dataset in _datasets(part)]
    if not isinstance(data, Study | Dataset):
        raise TypeError(
            f"A study comes from read_sumstats or study_from_frames, and is no {_kind(data)}."
        )
    return [MatrixDataset(data) if isinstance(data, Study) else data]


def _kind(value: object) -> str:
    return type(value).__name__


def entry_point[Function: Callable[..., Any]](method: Method) -> Callable[[Function], Function]:
    """Put each argument's description, which is written once, into a public function's `help`."""

    def document(function: Function) -> Function:
        fields = method.parameters.model_fields
        described = _SHARED_ARGUMENTS | {name: f.description or "" for name, f in fields.items()}
        wrap = textwrap.TextWrapper(96, initial_indent=" " * 4, subsequent_indent=" " * 4).fill
        entries = [
            f"{name}\n{wrap(described[name])}" for name in inspect.signature(function).parameters
        ]
        about, returns, rest = inspect.cleandoc(function.__doc__ or "").partition("Returns\n---")
        function.__doc__ = "\n".join([f"{about}Parameters", "-" * 10, *entries, "", returns + rest])
        return function

    return document
