"""Which allele a file's effects count, its partner, and whose frequency the file gives."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from traitgraph.arrays import Floats
from traitgraph.errors import InputError
from traitgraph.io.formats import Format
from traitgraph.io.roles import (
    EFFECTS,
    ORDINARY_NAMES,
    Role,
    TextRole,
    find_column,
    parse_name,
    plain_name,
    states_effect,
    words,
)
from traitgraph.io.sumstats.columns import Columns
from traitgraph.io.text.cleaning import nulls_like

_PAIRS = (
    (ORDINARY_NAMES["ref"], ORDINARY_NAMES["alt"]),
    ("a1", "a2 a0"),
    ("allele1", "allele2 allele0"),
    ("allelea", "alleleb"),
)
# How the name of an effect or a frequency refers to an allele, and the names of that one's column.
_REFERENCES = {
    r"non ?(effect|coded|risk)|other|nea|oa": ORDINARY_NAMES["other_allele"].partition(" a2")[0],
    **{rf"(a|allele|freq|frq|af) ?{n}(freq|frq)?": f"a{n} allele{n}" for n in "012"},
    r"allele ?b": "alleleb",
    r"alt|altfreq|altaf|afalt|aaf": ORDINARY_NAMES["alt"],
    r"ref|reffreq": ORDINARY_NAMES["ref"],
    r"risk|raf": "riskallele",
    r"minor|minoraf|maf": "minorallele",
    r"major": "majorallele",
}
_PARTNER: dict[Role, Role] = {"effect_allele": "other_allele", "other_allele": "effect_allele"}
IN_LOCUS: dict[str, TextRole] = {"first": "ref", "last": "alt"}
"""What the option `effect_allele` calls the two alleles of an ID, and their parts of `LOCUS`."""


def settle_effect_allele(columns: Columns, form: Format, told: str | None) -> str | None:
    """Put the allele that the effects count in `columns`, or ask. Nothing is assumed.

    The user's `columns` come first, then what the header says, then the convention of a known
    format, and last what the user has `told` of files that do not say. If the allele is in an
    ID, this returns which of `IN_LOCUS` it is.
    """
    places, header = columns.places, columns.header
    spare = columns.spare_alleles()
    named_effect = "effect_allele" in places and states_effect(header[places["effect_allele"]])
    if named_effect and len(spare) == 2 and not {"other_allele", "ref"} & places.keys():
        places["ref"], places["alt"] = spare  # such as an Alleles column of A/G
    pair, chosen = _pair(columns), {r: at for r, at in columns.chosen.items() if r in _PARTNER}
    if chosen:
        for role, place in chosen.items():
            _give(places, role, place, pair)
        places |= chosen
        return None
    in_locus = "effect_allele" not in places and columns.alleles_in_locus
    if "effect_allele" in columns.ruled_out:
        return "last" if in_locus and "other_allele" not in places else None
    if in_locus and form.alleles_in_locus:
        return "last"
    names = {plain_name(name) for name in (told or "").split(",")}
    own = [_settle_own(columns, one, names) for one in columns.wide.values()]
    if own and all(own):
        return None
    answers = {header[at]: header[at] for at in pair}
    if in_locus and len(pair) < 2:
        answers |= {end: f"the {end} allele in {header[places['locus']]}" for end in IN_LOCUS}
    named = [name for name in answers if plain_name(name) in names]
    stated = _stated(columns, by_convention="effect_allele" in form.columns)
    if stated is None:
        if len(named) != 1:
            raise _question(columns, answers)
        if named[0] not in header:
            return named[0]
        stated = header.index(named[0])
    elif named and header[stated] not in named and not states_effect(header[stated]):
        detail = (
            f"its header shows that the effects count {header[stated]}, but `effect_allele` says "
            f"{named[0]}. Give that option only to other files; or, to overrule the header, set "
            f'`columns` to {{"effect_allele": "{named[0]}"}}.'
        )
        raise InputError("effect_allele_conflict", detail, file=columns.sample.table.name)
    _give(places, "effect_allele", stated, pair)
    return None


def _settle_own(columns: Columns, own: dict[Role, int], told: set[str]) -> bool:
    """The same for a wide file's trait that has alleles of its own, like A1_LDL; else False."""
    pair = [own[role] for role in _PARTNER if role in own]
    if "effect_allele" in own and not states_effect(columns.header[pair[0]]):
        bare = {
            columns.header[at].replace(columns.names[at].label, "").strip(" ._"): at for at in pair
        }
        named = [at for name, at in bare.items() if plain_name(name) in told]
        if len(named) != 1:
            raise _question(columns, {name: name for name in bare})
        _give(own, "effect_allele", named[0], pair)
    return "effect_allele" in own


def _pair(columns: Columns) -> list[int]:
    """The columns of a variant's two alleles, by their names or else by their cells."""
    pair = [*dict.fromkeys(columns.places[role] for role in _PARTNER if role in columns.places)]
    for place in columns.spare_alleles():
        if len(pair) < 2 and not {"ref", "alt"} <= columns.places.keys():
            pair += [place] * all(columns.sample.same(place, at) < 0.02 for at in pair)
    return pair


def _give(places: dict[Role, int], role: Role, place: int, pair: list[int]) -> None:
    """One of a pair takes a role, and so leaves the other role to its partner."""
    places[role] = place
    if place in pair and len(pair) == 2:
        places[_PARTNER[role]] = pair[pair[0] == place]
    elif places.get(_PARTNER[role]) == place:
        del places[_PARTNER[role]]


def _stated(columns: Columns, by_convention: bool) -> int | None:
    """The column that the file itself shows to be the effect allele."""
    places, header, sample = columns.places, columns.header, columns.sample
    place = places.get("effect_allele")
    effect = next((places[role] for role in ("beta", "odds_ratio", "z") if role in places), None)
    tied = None
    if effect is not None and (
        name := parse_name(header[effect], EFFECTS)
    ):  # Effect_A2, beta per ALT allele
        label = " ".join(word for word in name.qualifier if word not in ("per", "for", "of", "wrt"))
        for reference, names in _REFERENCES.items():
            if tied is None and re.fullmatch(f"({reference})( allele)?", label):
                tied = find_column(header, names)
    if place is not None and states_effect(header[place]):
        # In beta_ALT beside both EA and ALT, that may be the allele or the enzyme.
        return place if tied is None or sample.same(tied, place) == 1 else None
    if tied is not None or place is None:
        return tied
    if plain_name(header[place]) in ("riskallele", "incallele") and effect is not None:
        lowest = 1 if places.get("odds_ratio") == effect else 0
        return None if (sample.numbers(effect) < lowest).any() else place
    return place if by_convention else None


def _question(columns: Columns, answers: dict[str, str]) -> InputError:
    """`answers` has each value of the option, and what it means."""
    header, places, table = columns.header, columns.places, columns.sample.table
    effect = next((header[places[role]] for role in places if role in EFFECTS), "the effect")
    alleles = [*answers.values()] + ["the other allele"] * (len(answers) < 2)
    detail = (
        f"nothing in the file says whether {effect} counts {' or '.join(alleles)}, and the wrong "
        "one reverses every sign. Look it up in the file's documentation, and set `effect_allele` "
        f"to {' or '.join(answers)}. That settles it for "
        "all files that do not say."
    )
    choices = {f"The effect allele is {v}": {"effect_allele": k} for k, v in answers.items()}
    return InputError(
        "effect_allele_unknown", detail, file=table.name, line=table.header_line, choices=choices
    )


def settle_columns(
    header: Sequence[str], places: dict[Role, int], chosen: Collection[Role] = ()
) -> None:
    """Correct `places` for an effect allele that may be either of a pair, row by row.

    Roles that the user has `chosen` stay as they are.
    """
    effect, other = places.get("effect_allele"), places.get("other_allele")
    if effect is not None and other is not None and "other_allele" not in chosen:
        for names in _PAIRS:
            pair = {find_column(header, name) for name in names}
            if other in pair and effect not in pair:
                if not {"ref", "alt"} <= places.keys():
                    places.pop("alt", None)
                    places["ref"] = other
                    if (second := (pair - {other}).pop()) is not None:
                        places["alt"] = second
                del places["other_allele"]
                break
    if "other_allele" in places:
        places.pop("ref", None)
        places.pop("alt", None)
    if not {"eaf", "frequency_allele", "allele_count"}.intersection(chosen):
        _settle_frequency(header, places)


def counted_allele(frequency: str) -> str | None:
    """If a frequency's name refers to an allele, as A1FREQ does, the names of that one's column."""
    name = "" if "eaf" in words(frequency) else " ".join(words(frequency))
    return next((n for form, n in _REFERENCES.items() if re.search(rf"\b({form})\b", name)), None)


def _settle_frequency(header: Sequence[str], places: dict[Role, int]) -> None:
    """Find the allele that a name like A1FREQ, af_alt or minor_AF refers to."""
    role = next((role for role in ("eaf", "allele_count", "maf") if role in places), None)
    if role is None:
        return
    name = {"allele_count": "alt", "maf": "minor"}.get(role) or header[places[role]]
    names = counted_allele(name)
    counted = None if names is None else find_column(header, names)
    if counted is not None:
        if role == "maf":
            places["eaf"] = places.pop("maf")
        if counted != places.get("effect_allele"):
            places["frequency_allele"] = counted
    elif role == "allele_count":
        del places["allele_count"]
        places.pop("alleles_seen", None)
    elif (
        role == "eaf"
        and plain_name(name) != "maf"
        and names
        and names.split()[0] not in ("a1", "alt")
    ):
        # Its allele has no column, and only A1 and ALT are by custom other names for the effect's.
        del places["eaf"]


def partner(effect: pl.Series, ref: pl.Series, alt: pl.Series) -> pl.Series:
    """Whichever of `ref` and `alt` is not the effect allele; null if that is a third."""
    fits = effect.eq_missing(alt) | alt.is_null()
    return alt.zip_with(effect.eq_missing(ref), ref.zip_with(fits, nulls_like(ref)))


def effect_frequency(
    frequency: Floats, counted: pl.Series, effect: pl.Series, other: pl.Series
) -> Floats:
    """The effect allele's frequency from that of the `counted` allele; NaN if that is a third."""
    sides = [(counted == allele).fill_null(False).to_numpy() for allele in (effect, other)]
    return np.select(sides, [frequency, 1 - frequency], np.nan)
