"""The small parts of a PMML document."""

from __future__ import annotations

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from ntk_core.errors import InputError
from ntk_core.wording import quoted

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, /, *children: Element, **attributes: str | float) -> Element:
    made = Element(tag, {name: _text(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def constant(value: str | float) -> Element:
    made = element("Constant", dataType="string" if isinstance(value, str) else "double")
    made.text = _text(value)
    return made


def field_ref(name: str) -> Element:
    return element("FieldRef", field=name)


def apply(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def compare(field: str, operator: str, value: str | float) -> Element:
    return element("SimplePredicate", field=field, operator=operator, value=value)


def combined(operator: str, tests: Sequence[Element]) -> Element:
    if len(tests) == 1:
        return tests[0]
    return element("CompoundPredicate", *tests, booleanOperator=operator)


def _text(value: str | float) -> str:
    if not isinstance(value, str):
        return repr(float(value) + 0.0).removesuffix(".0")
    if _NOT_IN_XML.search(value):
        raise InputError(
            f"{quoted(value)} holds a control character, which XML cannot. Take it out of the "
            "table and train again, or export the model as SQL or Python."
        )
    return value
