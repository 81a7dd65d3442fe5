"""Find the columns whose names suggest a protected trait, and those that a model uses.

This goes by English names (and a few others) alone. It is a prompt to look, not a clearance:
it cannot see a trait under another name, or one that other columns stand in for.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

from ntk_core.estimators.fitted import Model
from ntk_core.tables.screening import name_words
from ntk_core.wording import joined, quoted

_TRAITS = {
    "sex or gender": "sex gender male female woman women transgender geschlecht sexe sexo",
    "age": "age aged dob birthday birthdate birthyear dateofbirth yob senior seniorcitizen "
    "elderly agegroup edad",
    "race or ethnicity": "race racial ethnic ethnicity hispanic latino caste indigenous",
    "nationality or origin": "nationality citizen citizenship foreign foreigner immigrant "
    "immigration migrant birthplace",
    "religion": "religion religious faith creed",
    "disability": "disability disabled handicap handicapped impairment",
    "pregnancy": "pregnant pregnancy pregnancies maternity",
    "marital or family status": "marital maritalstatus married marriage spouse divorced widowed "
    "dependents dependants partner relationship",
    "sexual orientation": "sexuality sexual lgbt lgbtq",
    "political views": "political politics",
    "veteran status": "veteran",
}
_PHRASES = {
    "nationality or origin": "native country, national origin, country of origin, "
    "country of birth, place of birth, birth country, birth place, mother tongue, native language",
    "age": "date of birth, birth date, year of birth, birth year, years old",
    "race or ethnicity": "skin colour, skin color",
    "marital or family status": "civil status, family status, personal status",
    "union membership": "trade union, union member, union membership",
}
_BY_WORD = {word: trait for trait, words in _TRAITS.items() for word in words.split()}
_BY_PHRASE = {text: trait for trait, texts in _PHRASES.items() for text in texts.split(", ")}

# Beside one of these, the word is about a thing: "vehicle_age", "foreign_currency".
_THINGS = {
    "age": "acc account acct asset auto bldg boat building business car card company contract "
    "credit device domain dwelling engine equip equipment firm home house housing inventory "
    "invoice item lic licence license loan mach machine mortgage phone pol policy prod product "
    "prop property roof stock store truck veh vehicle vh",
    "foreign": "currency exchange key trade transaction transactions",
    "partner": "business channel code id name trading",
    "relationship": "bank length manager months value years",
    "race": "car distance horse id lap time track",
    "senior": "debt loan manager",
}
# After the thing, one of these makes an age a person's again: "car_owner_age".
_PEOPLE = frozenset(
    {"applicant", "borrower", "buyer", "client", "customer", "driv", "driver", "drv", "holder"}
    | {"insured", "member", "owner", "user"}
)
_PEOPLES = ("race or ethnicity", "nationality or origin", "religion")


@dataclass(frozen=True)
class SensitiveUse:
    """The columns that look sensitive, each with the trait that its name suggests.

    Attributes:
        used: Those that some node of the model reads.
        unused: Those that cannot change a prediction.
    """

    used: dict[str, str]
    unused: dict[str, str]

    @property
    def warning(self) -> str:
        """Empty where the model uses none."""
        if not self.used:
            return ""
        names = (
            quoted(name) if name.lower() == trait else f"{quoted(name)} ({trait})"
            for name, trait in self.used.items()
        )
        look = "name looks" if len(self.used) == 1 else "names look"
        return (
            f"The model uses {joined(names, 8)}, whose {look} sensitive. If the rows are people, "
            "check that this is lawful and fair."
        )


def sensitive_trait(name: str) -> str | None:
    """Return the protected trait that a column's name suggests, if any."""
    words = name_words(re.sub(r"\d+", " ", name))
    for word in words:
        if word in _BY_WORD and not _is_of_a_thing(word, words):
            return _BY_WORD[word]
    text = f" {' '.join(words)} "
    return next((trait for phrase, trait in _BY_PHRASE.items() if f" {phrase} " in text), None)


def _is_of_a_thing(word: str, words: list[str]) -> bool:
    things = _THINGS.get(word, "").split()
    people = _PEOPLE if word == "age" else ()
    subjects = [other for other in words if other in things or other in people]
    return bool(subjects) and subjects[-1] in things


def names_peoples(name: str) -> bool:
    """Whether the name suggests a trait that is never an amount, and may have many groups."""
    return sensitive_trait(name) in _PEOPLES


def sensitive_columns(names: Iterable[object]) -> dict[str, str]:
    """Return the names that look sensitive, each with its trait."""
    traits = {str(name): sensitive_trait(str(name)) for name in names}
    return {name: trait for name, trait in traits.items() if trait}


def used_columns(model: Model) -> list[str]:
    """Return the columns that some node or term reads."""
    return list(compress(model.encoder_.names, model.gp_.used_columns(model.encoder_)))


def sensitive_use(model: Model) -> SensitiveUse:
    used = sensitive_columns(used_columns(model))
    given = sensitive_columns(getattr(model, "feature_names_in_", ()))
    return SensitiveUse(used, {name: trait for name, trait in given.items() if name not in used})
