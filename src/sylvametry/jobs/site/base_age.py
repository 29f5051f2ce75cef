"""Each plot's base age, from its two leading species."""

import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...fieldbook.ages import check_base_age
from ...fieldbook.book import Fieldbook, open_fieldbook
from ...fieldbook.vocabulary import roles
from ...mensuration.site_curves import mixed_base_age
from ...saved import Saved
from ...settings.declaration import refuse_unless
from ...tables.table import Source
from ...tables.units import convert
from ...tables.words import MISSING, key, tidy
from ...text import DataError, Setting, listed, say
from ..common.settings import Predict
from .settings import SiteSettings

SHARE = r"(?P<share>\d{1,3}(?:\.\d+)?) ?%?"
SPECIES = r"(?P<species>[^\d%]+)"
END_OF_MAIN = r"[+\-–−—;/|]"  # where the minor species begin, or the next storey
LONGEST_COMPOSITION = 300  # characters that are read, which bounds the time that matching takes
TENTHS_SLACK = 0.05  # Tenths add up to 10, but for the rounding of their decimals.
PERCENTAGES = (95, 101)  # what they may add up to: minor species are left out, and the rest are rounded
SHARE_PREFIX = "share_"  # of a column that holds one species' shares
DECIMALS = 9  # of a mixed base age, so that the mean of two equal ages is exactly that age
UNKNOWN_LISTED = 20  # species that a message names


class Leader(NamedTuple):
    """One of the two leading species, for each row."""

    species: np.ndarray  # "" for none
    share: np.ndarray

    @property
    def is_present(self) -> np.ndarray:
        return (self.species != "") & (self.share != 0)


def parse_composition(text: str) -> list[tuple[str, float]] | None:
    """The species and shares in `6马4木荷+杉`, largest first; None unless they are tenths or percentages.

    Species after + or - hold under 5%, and only the first storey counts.
    """
    main = re.split(END_OF_MAIN, tidy(text)[:LONGEST_COMPOSITION])[0].strip()
    pattern = SHARE + SPECIES if main[:1].isdigit() else SPECIES + SHARE
    if not re.fullmatch(f"(?:{pattern})+", main):
        is_one_species = key(main) and not re.search(r"[\d%,、]", main)
        return [(main, 1.0)] if is_one_species else None
    shares: dict[str, float] = {}
    for found in re.finditer(pattern, main):
        species = found["species"].strip(" ,、:")
        shares[species] = shares.get(species, 0) + float(found["share"])
    total = sum(shares.values())
    least, most = PERCENTAGES
    is_whole = abs(total - 10) < TENTHS_SLACK or least <= total <= most
    if not is_whole or not all(map(key, shares)):
        return None
    largest_first = sorted(shares, key=shares.__getitem__, reverse=True)
    return [(species, shares[species] / total) for species in largest_first]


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


@dataclass(kw_only=True)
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
            needs = say("base ages by species, which {@base_age} replaces")
            refuse_unless(False, settings, ["base_ages", "composition", "species", "shares"], needs)
            fixed = float(settings.base_age)
            return cls(fixed=fixed, column=None, composition=None, species=[], shares=[], by_species={})
        species = book.named(settings.species, "species")
        shares = book.named(settings.shares, "shares")
        if species and settings.composition:
            raise DataError(say("Give {@species} or {@composition}, not both."))
        if len(species) > 2 or len(shares) != (2 if len(species) == 2 else 0):
            raise DataError(say("{@species} takes one column, or two together with two in {@shares}."))
        composition = None if species else book.find(settings.composition, "composition", "composition")
        found = cls(fixed=None, column=None, composition=composition, species=species, shares=shares, by_species=ages)
        is_named = species or (composition and settings.composition)
        return found if is_named else found.within(book)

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
        column = book.find(None, "base_age", "base_age")
        composition = book.locate(self.composition or "composition")
        species, shares = _customary_species(book)
        if not (column or composition or species or shares):
            message = (
                "No column gives each plot's species or composition, so its base age is unknown. Give one "
                "for all with {@base_age}."
            )
            raise DataError(say(message))
        return replace(self, column=column, composition=composition, species=species, shares=shares)

    def read(self, book: Fieldbook) -> np.ndarray:
        """Each row's base age, in years. An unknown species gives NaN, never a guess."""
        if self.fixed is not None:
            return np.full(len(book), self.fixed)
        if self.column:
            book.account.chose(say("base age"), self.column)
            name = book.column(self.column, "base_age")
            ages = convert(book.numbers(name), book.units[name], "years", name)
            book.account.note(~(ages > 0), say("no base age"))
            return np.where(ages > 0, ages, np.nan)
        first, second = self._leaders(book)
        self._remark_on_unknown(book, [first, second])
        base = mixed_base_age(self._ages(first), _weight(first, second), self._ages(second), _weight(second, first))
        book.account.note(np.isnan(base), say("no base age: a leading species or its share is unknown"))
        return base.round(DECIMALS)

    def _ages(self, leader: Leader) -> np.ndarray:
        known = {name: self.by_species.get(key(name), np.nan) for name in set(leader.species)}
        return np.vectorize(known.get, otypes=[float])(leader.species)

    def _remark_on_unknown(self, book: Fieldbook, leaders: list[Leader]) -> None:
        present = {name for leader in leaders for name in set(leader.species[leader.is_present])}
        if unknown := sorted(name for name in present if key(name) not in self.by_species):
            message = "No base age is known for: {names}. Add them with {@base_ages}, or give {@base_age}."
            book.account.remark(say(message, names=listed(unknown, UNKNOWN_LISTED)))

    def _leaders(self, book: Fieldbook) -> list[Leader]:
        """The two leading species."""
        used = [self.composition] if self.composition else [*self.species, *self.shares]
        columns = [book.column(name, "species") for name in used]
        book.account.chose(say("base age"), columns)
        if self.composition:
            return _leaders_in_composition(book, *columns)
        if not self.species:
            return _leaders_among_shares(book, columns)
        if len(self.species) == 1:
            nobody = Leader(np.full(len(book), "", object), np.zeros(len(book)))
            return [Leader(_species_names(book, columns[0]), np.ones(len(book))), nobody]
        species_1, species_2, share_1, share_2 = columns
        return [
            Leader(_species_names(book, species_1), book.numbers(share_1)),
            Leader(_species_names(book, species_2), book.numbers(share_2)),
        ]


def _customary_species(book: Fieldbook) -> tuple[list[str], list[str]]:
    """The columns of species and of shares: the two leaders', or a share for each species, or one species alone."""
    species_1, species_2, share_1, share_2 = (book.with_role(role)[:1] for role in roles("leading_species"))
    if species_1 and species_2 and share_1 and share_2:
        return species_1 + species_2, share_1 + share_2
    shares = [name for name in book.columns if tidy(name).startswith(SHARE_PREFIX) and book.role(name) is None]
    if len(shares) > 1:
        return [], shares
    return book.with_role("species_1", "species")[:1], []


def _weight(leader: Leader, other: Leader) -> np.ndarray:
    """A species that stands alone needs no share."""
    return np.where(leader.is_present, np.where(other.is_present, leader.share, 1.0), 0.0)


def _species_names(book: Fieldbook, column: str) -> np.ndarray:
    return np.append(book[column].spellings(), "").astype(object)[book[column].labels.codes]


def _leaders_in_composition(book: Fieldbook, name: str) -> list[Leader]:
    column = book[name]
    parsed = [[] if tidy(text) in MISSING else parse_composition(text) for text in column.texts]
    is_unreadable = np.array([each is None for each in parsed])
    book.account.note(is_unreadable[column.codes], say("the composition cannot be read"))

    def leader(rank: int) -> Leader:
        species, shares = zip(*(each[rank] if each and rank < len(each) else ("", 0.0) for each in parsed), strict=True)
        return Leader(np.array(species, object)[column.codes], np.array(shares)[column.codes])

    return [leader(0), leader(1)]


def _leaders_among_shares(book: Fieldbook, columns: list[str]) -> list[Leader]:
    """From one column of shares for each species."""
    species = np.array([name[len(SHARE_PREFIX) :] for name in columns], object)
    shares = np.nan_to_num([book.numbers(name) for name in columns])
    largest_two = np.argsort(-shares, axis=0, kind="stable")[:2]
    return [Leader(species[which], shares[which, np.arange(len(book))]) for which in largest_two]
