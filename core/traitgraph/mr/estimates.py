"""Every method on every pair of exposure and outcome, the chosen estimate, and its call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from traitgraph.arrays import Booleans, Floats, Integers
from traitgraph.coloc.evidence import Claim, Evidence, Verdict, files_source, matrix_source
from traitgraph.harmonise.traits import locate
from traitgraph.mr.advice import pair_warnings
from traitgraph.mr.effects import Effects
from traitgraph.mr.inference import Estimated, inference, odds_ratios, records
from traitgraph.mr.instruments import PreparedMr
from traitgraph.mr.median_mode import MedianAndMode, median_and_mode
from traitgraph.mr.pairs import Pairs
from traitgraph.mr.parameters import MrParameters
from traitgraph.mr.regression import Lines, fit_lines
from traitgraph.mr.result import Diagnostics, Estimate, InstrumentEffect
from traitgraph.mr.robust import RobustPairs, robust_pairs, steiger_p
from traitgraph.progress import Progress
from traitgraph.result import Notice

_METHODS = np.array(["ivw", "egger", "weighted_median", "weighted_mode", "robust"])
_IVW, _EGGER, _ROBUST = 0, 1, 4
_NONE = np.array(None)


@dataclass(frozen=True)
class Fitted:
    """Every method on every pair, and the parts of an `MrResult` that come from that."""

    effects: Effects
    pairs: Pairs
    parameters: MrParameters
    lines: Lines
    bootstrapped: MedianAndMode
    robust: RobustPairs
    verdicts: list[Verdict | None]

    @classmethod
    def of(
        cls, effects: Effects, pairs: Pairs, parameters: MrParameters, progress: Progress
    ) -> Fitted:
        lines = fit_lines(pairs)
        if parameters.egger_distribution == "normal":
            egger, intercept = (one._replace(df=np.inf) for one in (lines.egger, lines.intercept))
            lines = lines._replace(egger=egger, intercept=intercept)
        bootstrapped = median_and_mode(pairs, parameters, progress)
        robust = robust_pairs(effects, pairs, parameters)
        verdicts = _colocalise_pairs(effects.prepared, pairs, parameters, progress)
        return cls(effects, pairs, parameters, lines, bootstrapped, robust, verdicts)

    @property
    def threshold(self) -> float:
        return self.parameters.alpha / len(self.pairs.names)

    def estimates(self) -> list[Estimate]:
        lines, counts = self.lines, self.pairs.counts
        methods = lines.ivw, lines.egger, *self.bootstrapped[:2], self.robust.estimate
        table = np.array([np.broadcast_arrays(*one) for one in methods])
        pair, method = np.nonzero(np.isfinite(table[:, 0]).T)
        columns = inference(Estimated(*table[method, :, pair].T), self.parameters.confidence)
        withheld = self._withheld()[pair]
        outcomes = [self.effects.column[outcome] for _, outcome in self.pairs.names]
        fields: dict[str, Any] = {
            "method": np.where(counts[pair] > 1, _METHODS[method], "wald"),
            "variants": counts[pair],
            "chosen": method == self._chosen()[pair],
            "significant": (columns["p_value"] <= self.threshold) & ~withheld.astype(bool),
            "withheld": withheld,
            "h4": np.array([one.h4 if one else np.nan for one in self.verdicts])[pair],
        }
        fields |= odds_ratios(columns, self.effects.log_odds[outcomes][pair])
        return records(Estimate, self._names(pair) | columns | fields)

    def _chosen(self) -> Integers:
        if self.parameters.chosen == "paper":
            return np.where(self._pleiotropic(), _EGGER, _IVW)
        return np.where(self.pairs.counts > 1, _ROBUST, _IVW)

    def _withheld(self) -> np.ndarray:
        """For each pair, why it is not called whatever its p-value, or None."""
        reasons = np.full(len(self.pairs.names), None)
        if self.parameters.chosen == "robust":
            reasons[self.pairs.total(~self.robust.reversed) == 0] = "reversed"
        reasons[self._distinct()] = "different_causal_variants"
        return reasons

    def _distinct(self) -> Booleans:
        return np.array([one is not None and one.distinct for one in self.verdicts])

    def _intercept(self) -> dict[str, Floats]:
        return inference(self.lines.intercept, self.parameters.confidence)

    def _pleiotropic(self) -> Booleans:
        return self._intercept()["p_value"] < self.threshold

    def _q_p(self) -> Floats:
        return np.asarray(special.chdtrc(self.pairs.counts - 1, self.lines.q))

    def warnings(self) -> list[Notice]:
        return pair_warnings(
            self.effects.prepared,
            self.pairs,
            self.robust,
            heterogeneous=self._q_p() < self.threshold,
            pleiotropic=self._pleiotropic(),
            distinct=self._distinct(),
            by_paper=self.parameters.chosen == "paper",
        )

    def diagnostics(self) -> list[Diagnostics]:
        pairs, intercept, f = self.pairs, self._intercept(), self.pairs.x.z**2
        every, r = np.arange(len(pairs.names)), np.array([pairs.x.r, pairs.y.r])
        explained = np.minimum(pairs.total(r * pairs.ld.solve(r)), 1)
        set_aside: list[list[str]] = [[] for _ in pairs.names]
        for item in np.flatnonzero(self.robust.set_aside).tolist():
            set_aside[pairs.pair[item]].append(self.effects.study.variants[pairs.rows[item]])
        own = self.effects.prepared.instruments
        columns = {
            "variants": pairs.counts,
            "correlated": np.isin(every, list(pairs.linked)),
            "mean_f": pairs.total(f) / pairs.counts,
            "min_f": np.minimum.reduceat(f, pairs.bounds[:-1]),
            "q": self.lines.q,
            "q_df": pairs.counts - 1,
            "q_p_value": self._q_p(),
            "egger_q": self.lines.egger_q,
            "egger_intercept": intercept["effect"],
            "egger_intercept_se": intercept["se"],
            "egger_intercept_p_value": intercept["p_value"],
            "simple_mode": self.bootstrapped.simple_mode.effect,
            "simple_mode_se": self.bootstrapped.simple_mode.se,
            "exposure_r2": explained[0],
            "outcome_r2": explained[1],
            "selection": [own[exposure].selection for exposure, _ in pairs.names],
            "set_aside": set_aside,
        }
        return records(Diagnostics, self._names(every) | columns)

    def instruments(self) -> list[InstrumentEffect]:
        pairs, x, y = self.pairs, self.pairs.x, self.pairs.y
        names = np.array(self.effects.study.variants, object)
        columns: dict[str, Any] = {
            "variant": names[pairs.rows],
            "f": x.z**2,
            "effect": y.beta / x.beta,
            "se": y.se / x.beta,
            "leave_one_out_effect": self.lines.without.effect,
            "leave_one_out_se": self.lines.without.se,
            "steiger_p_value": steiger_p(x, y),
            "weight": self.robust.weight,
            "set_aside": self.robust.set_aside,
            "proxy_for": np.where(pairs.rows != pairs.leads, names[pairs.leads], _NONE),
        }
        for side, cells in (("exposure", x), ("outcome", y)):
            own = {"beta": cells.beta, "se": cells.se, "eaf": cells.eaf, "n": cells.n}
            columns |= {f"{side}_{name}": one for name, one in (own | {"r2": cells.r**2}).items()}
        return records(InstrumentEffect, self._names(pairs.pair) | columns | self._described())

    def _described(self) -> dict[str, Any]:
        """Each item's position, and its alleles with the one that raises the exposure first."""
        info, rows = self.effects.study.variant_info, self.pairs.rows
        chrom, pos, counted, other = (
            np.where(info[name].notna(), info[name].to_numpy(object), _NONE)[rows]
            if info is not None and name in info
            else np.full(len(rows), None)
            for name in ("chrom", "pos", "effect_allele", "other_allele")
        )
        raising = self.pairs.sign > 0
        return {
            "chrom": [None if name is None else str(name) for name in chrom],
            "pos": pos,
            "effect_allele": np.where(raising, counted, other),
            "other_allele": np.where(raising, other, counted),
        }

    def _names(self, pair: Integers) -> dict[str, Any]:
        exposures, outcomes = np.array(self.pairs.names, object)[pair].T
        return {"exposure": exposures, "outcome": outcomes}


def _colocalise_pairs(
    prepared: PreparedMr, pairs: Pairs, parameters: MrParameters, progress: Progress
) -> list[Verdict | None]:
    """None for a pair with several loci, or without regional data."""
    inputs, study = prepared.inputs, prepared.study
    if parameters.coloc:
        source = (
            matrix_source(study, prepared.ld)
            if inputs.as_given(locate(inputs.datasets, study.traits))
            else files_source(inputs, study.traits, parameters.prepare)
        )
        if source is not None:
            claims = [
                Claim(exposure, outcome, pairs.leads[pairs.items(pair)])
                for pair, (exposure, outcome) in enumerate(pairs.names)
            ]
            return Evidence(source, study).judge(claims, progress)
    return [None] * len(pairs.names)
