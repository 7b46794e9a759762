"""The tables that are derived from a result's records: `harmonised` and `lost_variants`."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

REASONS = {
    "significance": "Not significant, in a file whose rows mostly repeat each other's signal",
    "not_autosomal": "Not on an autosome",
    "indel": "An indel, or next to one",
    "low_info": "Poorly imputed",
    "low_maf": "Too rare",
    "not_cis": "Outside the window around the exposure's gene",
    "other_alleles": "Its alleles differ from file to file",
    "ambiguous": "Fits more than one variant, or repeats another row",
    "palindromic": "A/T or C/G, on a strand that could not be told",
    "other_frequency": "Its allele frequency is far from the panel's",
    "clumping": "In LD with a stronger variant",
    "distance": "Close to a stronger variant, with no panel to show that they are independent",
    "not_in_panel": "The panel has no LD for it, and it may be close to another instrument",
    "no_position": "No file gives its position, so it may be close to another instrument",
    "not_in_outcome": "The outcome lacks it, or has it with other alleles",
    "not_in_exposure": "An exposure has no usable effect for it",
}
_PALINDROMES = ("AT", "TA", "CG", "GC")


class LostVariant(NamedTuple):
    exposure: str | None
    outcome: str | None
    variant: str
    reason: str
    instead: str | None


def lost_variants(rows: Sequence[LostVariant]) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(rows, columns=LostVariant._fields)
    return frame.assign(explanation=frame["reason"].map(REASONS))


def harmonised(instruments: pd.DataFrame) -> pd.DataFrame:
    """The `instruments` table as TwoSampleMR's `harmonise_data` would give it."""
    import pandas as pd

    columns: dict[str, object] = {"SNP": instruments["variant"]}
    for side in ("exposure", "outcome"):
        beta, se = instruments[f"{side}_beta"], instruments[f"{side}_se"]
        own = {
            "id": instruments[side],
            "chr": instruments["chrom"],
            "pos": instruments["pos"].astype("Int64"),
            "effect_allele": instruments["effect_allele"],
            "other_allele": instruments["other_allele"],
            "eaf": instruments[f"{side}_eaf"],
            "beta": beta,
            "se": se,
            "pval": ((beta / se).abs() / math.sqrt(2)).map(math.erfc),
            "samplesize": instruments[f"{side}_n"],
            "rsq": instruments[f"{side}_r2"],
        }
        columns[side] = instruments[side]
        columns |= {f"{name}.{side}": cells for name, cells in own.items()}
    alleles = instruments["effect_allele"].fillna("") + instruments["other_allele"].fillna("")
    shares = instruments[["exposure_r2", "outcome_r2"]].astype(float)
    forward = (shares["exposure_r2"] > shares["outcome_r2"]).astype("boolean")
    proxy = instruments["proxy_for"].notna()
    return pd.DataFrame(
        columns
        | {
            "proxy.outcome": proxy,
            "target_snp.outcome": instruments["proxy_for"],
            "proxy_snp.outcome": instruments["variant"].where(proxy),
            "steiger_dir": forward.where(shares.notna().all(axis=1)),
            "steiger_pval": instruments["steiger_p_value"],
            "palindromic": alleles.isin(_PALINDROMES),
            "ambiguous": False,
            "remove": False,
            "mr_keep": True,
        }
    )
