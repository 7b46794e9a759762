"""The record that describes one method to everything that offers it."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from traitgraph.drawing.shapes import View
    from traitgraph.parameters import Parameters
    from traitgraph.reporting.sections import Graph, Sections
    from traitgraph.result import Result


class Deferred[Part]:
    """A field that is set to `module:name` and imported when it is read.

    The API and `--help` can so list the methods without loading the numerical libraries.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, method: object, reference: str | None) -> None:
        vars(method)[self._name] = None if reference is self else reference  # type: ignore[comparison-overlap]

    def __get__(self, method: object, owner: type) -> Part:
        if method is None:
            return cast(Part, self)
        reference = vars(method)[self._name]
        if reference is None:
            return cast(Part, None)
        module, _, name = reference.partition(":")
        return cast(Part, attrgetter(name)(importlib.import_module(module)))


@dataclass(kw_only=True, eq=False, repr=False)
class Method:
    """One kind of analysis. Its folder makes this record, and `methods.METHODS` lists it."""

    name: str
    """The `kind` of its jobs and results, and the name of its command."""
    title: str
    summary: str
    """One sentence, for the list of commands."""
    examples: tuple[str, ...] = ()
    """Command lines, for its `--help`."""
    main_table: str
    """What a batch's table `results` takes from it."""
    trait_fields: tuple[str, ...]
    """The parameters whose text values are all traits; `a.b` is `b` in each item of `a`."""
    builds_on: str | None = None
    """The method whose fit it takes, in place of summary statistics."""

    parameters: Deferred[type[Parameters]] = Deferred()
    result: Deferred[type[Result]] = Deferred()
    function: Deferred[Callable[..., Any]] = Deferred()
    """The public function, which notebooks and the service both call."""
    prepare: Deferred[Callable[..., Any]] = Deferred()
    """From inputs, parameters and progress to the variants to analyse."""
    fit: Deferred[Callable[..., Any]] = Deferred()
    """From what was prepared, parameters and progress to a result, or to a `Fit`."""
    warm_up: Deferred[Callable[[], None]] = Deferred()
    """Loads or compiles the kernels."""
    figures: Deferred[Callable[[Any], dict[str, View]]] = Deferred()
    """A result's figures by name, the main one first."""
    detail_figure: Deferred[Callable[[Any, str], View | None] | None] = Deferred()
    """A figure that is drawn only on request, such as `trait:NAME`."""
    report: Deferred[Callable[[Any], Sections]] = Deferred()
    graph: Deferred[Callable[[Any], Graph] | None] = Deferred()
