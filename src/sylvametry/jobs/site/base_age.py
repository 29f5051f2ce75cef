"""Each plot's base age, from its two leading species."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...options import Site
from ...saved import Saved
from ...tables.table import Table, read_table
from ...tables.words import MISSING, header, key, tidy
from ...text import DataError, listed, say
from ..findings import at_least
from ..inputs import locate
from ..rows import Notes

_SHARE, _NAME = r"(\d{1,3}(?:\.\d+)?) ?%?", r"([^\d%]+)"


def parse_composition(text: str) -> list[tuple[str, float]] | None:
    """The species and shares in `6马4木荷+杉`, largest first; None unless they are tenths or percentages.

    Species after + or - hold under 5%, and only the first storey counts.
    """
    main = re.split(r"[+\-–−—;/|]", tidy(text)[:300])[0].strip()
    first = main[:1].isdigit()
    pattern = _SHARE + _NAME if first else _NAME + _SHARE
    if not re.fullmatch(f"(?:{pattern})+", main):
        return [(main, 1.0)] if key(main) and not re.search(r"[\d%,、]", main) else None
    shares: dict[str, float] = {}
    for found in re.findall(pattern, main):
        share, name = found if first else found[::-1]
        shares[name.strip(" ,、:")] = shares.get(name.strip(" ,、:"), 0) + float(share)
    total = sum(shares.values())
    if not (abs(total - 10) < 0.05 or 95 <= total <= 101) or not all(map(key, shares)):
        return None
    return sorted(((name, share / total) for name, share in shares.items()), key=lambda pair: -pair[1])


@dataclass
class BaseAges(Saved):
    """One age for all, or where to find each plot's."""

    fixed: float | None
    column: str | None
    composition: str | None
    species: list[str]
    shares: list[str]
    by_species: dict[str, float]

    @classmethod
    def find(cls, table: Table, options: Site) -> "BaseAges":
        if options.base_age is not None:
            at_least(options.base_age, 0.1, "--base-age")
            return cls(float(options.base_age), None, None, [], [], {})
        listing = tomllib.loads(Path(__file__).with_name("base_ages.toml").read_text("utf-8"))
        ages = {key(name): float(age) for age, species in listing.items() for names in species for name in names}
        if options.base_ages is not None:
            own = read_table(options.base_ages, wanted=["species", "base_age"])
            names = own[own.need(None, "--base-ages", say("species"), "species")].labels
            years = own.numbers(own.need(None, "--base-ages", say("base age"), "base_age", "age"))
            pairs = {(key(str(name)), float(age)) for name, age in zip(names, years, strict=True)}
            if not (years > 0).all() or len(dict(pairs)) < len(pairs):
                raise DataError(say("--base-ages: every species needs one base age, above zero."))
            ages |= dict(sorted(pairs))
        species, shares = table.named(options.species, "--species"), table.named(options.shares, "--shares")
        composition = table.find(options.composition, "--composition", "composition") if not species else None
        if len(species) > 2 or (len(species) == 2 and len(shares) != 2):
            raise DataError(say("--species takes one column, or two together with two in --shares."))
        found = cls(None, None, composition, species, shares, ages)
        return found if (composition and options.composition) or species else found.within(table)

    def within(self, table: Table) -> "BaseAges":
        """The same columns in another table, or else whichever customary ones it has."""
        named = [name for name in (self.column, *self.species, *self.shares) if name]
        if self.fixed is not None or (named and all(table.match(name) for name in named)):
            return self
        pairs = [table.with_role(role)[:1] for role in ("species_1", "species_2", "share_1", "share_2")]
        wide = [name for name in table.columns if tidy(name).startswith("share_") and header(name).role is None]
        column, composition = (
            table.find(None, "--base-age", "base_age"),
            locate(table, self.composition or "composition"),
        )
        species, shares = (
            (pairs[0] + pairs[1], pairs[2] + pairs[3])
            if all(pairs)
            else ([], wide)
            if len(wide) > 1
            else (table.with_role("species_1", "species")[:1], [])
        )
        if not (column or composition or species or shares):
            raise DataError(
                say(
                    "No column gives each plot's species or composition, so its base age is unknown. Give one "
                    "for all with --base-age."
                )
            )
        return BaseAges(None, column, composition, species, shares, self.by_species)

    def read(self, table: Table, notes: Notes) -> np.ndarray:
        """A₀ = (A₁w₁ + A₂w₂) / (w₁ + w₂), in years. An unknown species gives NaN, never a guess."""
        if self.fixed is not None:
            return np.full(len(table), self.fixed)
        if self.column:
            table.chose(say("base age"), self.column)
            ages = table.numbers(table.column(self.column, "--base-age"))
            notes.add(~(ages > 0), say("no base age"))
            return np.where(ages > 0, ages, np.nan)
        names, shares = self._leaders(table, notes)
        known = {name: self.by_species.get(key(name), np.nan) for name in set(names.ravel())}
        ages = np.vectorize(known.get, otypes=[float])(names)
        present = (names != "") & (shares != 0)
        if unknown := sorted(set(names[present & np.isnan(ages)])):
            table.remarks.append(
                say(
                    "No base age is known for: {names}. Add them with --base-ages, or give --base-age.",
                    names=listed(unknown, 20),
                )
            )
        weights = np.where(present, np.where(present.sum(axis=0) == 1, 1.0, shares), 0.0)
        total = weights.sum(axis=0)
        base = (np.where(present, ages, 0) * weights).sum(axis=0) / np.where(
            (total > 0) & (weights >= 0).all(axis=0), total, np.nan
        )
        notes.add(np.isnan(base), say("no base age: a leading species or its share is unknown"))
        return base.round(9)

    def _leaders(self, table: Table, notes: Notes) -> tuple[np.ndarray, np.ndarray]:
        """The two leading species' names ("" for none) and shares, each 2 by rows."""
        used = [self.composition] if self.composition else [*self.species, *self.shares]
        columns = [table.column(name, "--species") for name in used]
        table.chose(say("base age"), listed(columns))
        if self.composition:
            column = table[columns[0]]
            parsed = [[] if tidy(text) in MISSING else parse_composition(text) for text in column.texts]
            notes.add(
                np.array([each is None for each in parsed])[column.codes],
                say("the composition cannot be read"),
            )
            two = np.array([[*(each or []), ("", 0), ("", 0)][:2] for each in parsed], object)[column.codes]
            return two[:, :, 0].T, two[:, :, 1].T.astype(float)
        if not self.species:  # one column of shares for each species
            shares = np.nan_to_num([table.numbers(name) for name in columns])
            top = np.argsort(-shares, axis=0, kind="stable")[:2]
            return np.array([name[len("share_") :] for name in columns], object)[top], np.take_along_axis(
                shares, top, 0
            )
        count = len(self.species)
        names = np.array(
            [
                np.append(table[name].spellings(), "").astype(object)[table[name].labels.codes]
                for name in columns[:count]
            ]
        )
        return names, np.array([table.numbers(name) for name in columns[count:]]) if count == 2 else np.ones(
            (1, len(table))
        )
