"""Each plot's base age, from its two leading species."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...fieldbook.ages import check_base_age
from ...fieldbook.book import Fieldbook, open_fieldbook
from ...fieldbook.vocabulary import roles
from ...saved import Saved
from ...settings.declaration import refuse_unless
from ...tables.table import Source
from ...tables.units import convert
from ...tables.words import MISSING, key, tidy
from ...text import DataError, Setting, Text, listed, say
from ..common.settings import Predict
from .settings import SiteSettings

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


def species_ages(source: Source | None) -> dict[str, float]:
    """The built-in base ages, with those of the user's own table over them."""
    listing = tomllib.loads(Path(__file__).with_name("base_ages.toml").read_text("utf-8"))
    ages = {key(name): float(age) for age, species in listing.items() for names in species for name in names}
    if source is None:
        return ages
    own = open_fieldbook(source, wanted=["species", "base_age"])
    names = own[own.need(None, "base_ages", say("species"), "species")].labels
    column = own.need(None, "base_ages", say("base age"), "base_age", "age")
    years = convert(own.numbers(column), own.units[column], "years", column)
    pairs = {(key(str(name)), float(age)) for name, age in zip(names, years, strict=True)}
    if not (years > 0).all() or len(dict(pairs)) < len(pairs):
        raise DataError(say("{@base_ages}: every species needs one base age, above zero."))
    return ages | dict(sorted(pairs))


def _no_fixed_age() -> Text:
    return say("base ages by species, which {@base_age} replaces")


@dataclass
class BaseAges(Saved, tag="BaseAges"):
    """One age for all, or where to find each plot's."""

    fixed: float | None
    column: str | None
    composition: str | None
    species: list[str]
    shares: list[str]
    by_species: dict[str, float]

    @classmethod
    def find(cls, book: Fieldbook, settings: SiteSettings | Predict, ages: dict[str, float]) -> "BaseAges":
        if settings.base_age is not None:
            refuse_unless(False, settings, ["base_ages", "composition", "species", "shares"], _no_fixed_age())
            return cls(float(settings.base_age), None, None, [], [], {})
        species, shares = book.named(settings.species, "species"), book.named(settings.shares, "shares")
        if species and settings.composition:
            raise DataError(say("Give {@species} or {@composition}, not both."))
        if len(species) > 2 or len(shares) != (2 if len(species) == 2 else 0):
            raise DataError(say("{@species} takes one column, or two together with two in {@shares}."))
        composition = book.find(settings.composition, "composition", "composition") if not species else None
        found = cls(None, None, composition, species, shares, ages)
        return found if (composition and settings.composition) or species else found.within(book)

    def carried(self, book: Fieldbook, settings: Predict) -> "BaseAges":
        """For a new table: as the user says, or else as in training."""
        if settings.base_age is None and not (settings.composition or settings.species or settings.shares):
            return self.within(book)
        return BaseAges.find(book, settings, self.by_species or species_ages(None))

    def check(self, book: Fieldbook, age: str, base: np.ndarray) -> None:
        """Refuse base ages that no row has, or that are plainly in months."""
        if np.isnan(base).all():
            unknown = [remark for remark in book.account.remarks if Setting("base_ages") in remark.settings]
            raise DataError(next(iter(unknown), say("No row has a base age. Give one for all with {@base_age}.")))
        if self.fixed or self.column:
            check_base_age(book, age, float(np.nanmedian(base)), "base_age" if self.fixed else None, self.column)

    def within(self, book: Fieldbook) -> "BaseAges":
        """The same columns in another table, or else whichever customary ones it has."""
        named = [name for name in (self.column, *self.species, *self.shares) if name]
        if self.fixed is not None or (named and all(book.match(name) for name in named)):
            return self
        pairs = [book.with_role(role)[:1] for role in roles("leading_species")]
        wide = [name for name in book.columns if tidy(name).startswith("share_") and book.role(name) is None]
        column, composition = (
            book.find(None, "base_age", "base_age"),
            book.locate(self.composition or "composition"),
        )
        species, shares = (
            (pairs[0] + pairs[1], pairs[2] + pairs[3])
            if all(pairs)
            else ([], wide)
            if len(wide) > 1
            else (book.with_role("species_1", "species")[:1], [])
        )
        if not (column or composition or species or shares):
            raise DataError(
                say(
                    "No column gives each plot's species or composition, so its base age is unknown. Give one "
                    "for all with {@base_age}."
                )
            )
        return BaseAges(None, column, composition, species, shares, self.by_species)

    def read(self, book: Fieldbook) -> np.ndarray:
        """A₀ = (A₁w₁ + A₂w₂) / (w₁ + w₂), in years. An unknown species gives NaN, never a guess."""
        if self.fixed is not None:
            return np.full(len(book), self.fixed)
        if self.column:
            book.account.chose(say("base age"), self.column)
            name = book.column(self.column, "base_age")
            ages = convert(book.numbers(name), book.units[name], "years", name)
            book.account.note(~(ages > 0), say("no base age"))
            return np.where(ages > 0, ages, np.nan)
        names, shares = self._leaders(book)
        known = {name: self.by_species.get(key(name), np.nan) for name in set(names.ravel())}
        ages = np.vectorize(known.get, otypes=[float])(names)
        present = (names != "") & (shares != 0)
        if unknown := sorted(set(names[present & np.isnan(ages)])):
            book.account.remark(
                say(
                    "No base age is known for: {names}. Add them with {@base_ages}, or give {@base_age}.",
                    names=listed(unknown, 20),
                )
            )
        weights = np.where(present, np.where(present.sum(axis=0) == 1, 1.0, shares), 0.0)
        total = weights.sum(axis=0)
        base = (np.where(present, ages, 0) * weights).sum(axis=0) / np.where(
            (total > 0) & (weights >= 0).all(axis=0), total, np.nan
        )
        book.account.note(np.isnan(base), say("no base age: a leading species or its share is unknown"))
        return base.round(9)

    def _leaders(self, book: Fieldbook) -> tuple[np.ndarray, np.ndarray]:
        """The two leading species' names ("" for none) and shares, each 2 by rows."""
        used = [self.composition] if self.composition else [*self.species, *self.shares]
        columns = [book.column(name, "species") for name in used]
        book.account.chose(say("base age"), columns)
        if self.composition:
            column = book[columns[0]]
            parsed = [[] if tidy(text) in MISSING else parse_composition(text) for text in column.texts]
            book.account.note(
                np.array([each is None for each in parsed])[column.codes],
                say("the composition cannot be read"),
            )
            two = np.array([[*(each or []), ("", 0), ("", 0)][:2] for each in parsed], object)[column.codes]
            return two[:, :, 0].T, two[:, :, 1].T.astype(float)
        if not self.species:  # one column of shares for each species
            shares = np.nan_to_num([book.numbers(name) for name in columns])
            top = np.argsort(-shares, axis=0, kind="stable")[:2]
            return np.array([name[len("share_") :] for name in columns], object)[top], np.take_along_axis(
                shares, top, 0
            )
        count = len(self.species)
        names = np.array(
            [np.append(book[name].spellings(), "").astype(object)[book[name].labels.codes] for name in columns[:count]]
        )
        return names, np.array([book.numbers(name) for name in columns[count:]]) if count == 2 else np.ones(
            (1, len(book))
        )
