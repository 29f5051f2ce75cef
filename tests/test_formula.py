"""Formulas as foresters write them are arithmetic, and nothing else."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sylvametry import DataError
from sylvametry.mensuration.formula import Formula

D, H, RHO, A, B = 24.0, 19.5, 0.6, -9.5, 2.4
KNOWN = {"D": D, "H": H, "rho": RHO, "a": A, "b": B}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.00005*D^1.9*H^0.95", 0.00005 * D**1.9 * H**0.95),
        ("0,00005 * D^1,9 * H^0,95", 0.00005 * D**1.9 * H**0.95),
        ("5E-05 D**1.9 H**.95", 0.00005 * D**1.9 * H**0.95),
        ("V = 5×10⁻⁵·D^1.9·H^0.95", 0.00005 * D**1.9 * H**0.95),
        ("=EXP(a + b*LN(D))", math.exp(A + B * math.log(D))),
        ("ln V = a + b ln D", math.exp(A + B * math.log(D))),
        ("ln(V) = a + b·lnD", math.exp(A + B * math.log(D))),
        ("lgV = −4 + 0.9lg[D²H]", 10 ** (-4 + 0.9 * math.log10(D * D * H))),
        ("0.0673(ρD²H)^0.976", 0.0673 * (RHO * D * D * H) ** 0.976),
        ("０.５＊（D／２００）^２ π H", 0.5 * (D / 200) ** 2 * math.pi * H),
        ("-D^2 + 2^3^2", -(D**2) + 512),
        ("D^-1.2 / (1 + 2/H) * sqrt(H)", D**-1.2 / (1 + 2 / H) * H**0.5),
        ("e^(-b/D)", math.exp(-B / D)),
    ],
)
def test_a_formula_has_its_value(text, value):
    assert Formula.parse(text).value(KNOWN) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("a + b*log(D)", "ln or log10"),
        ("log V = a + b*ln(D)", "ln or log10"),
        ("1/D²H", "below the division"),
        ("ln D^2", "needs brackets"),
        ("0.5*(D^2", "bracket"),
        ("0.5 3*D", "out of place"),
        ("D^2*", "out of place"),
        ("()", "out of place"),
        ("D//2", "out of place"),
        ("V/H = D^2", "equals sign"),
        ("1,234.5*D", "no part of arithmetic"),
        ("__import__('os').getcwd()", "no part of arithmetic"),
        ("D.real", "no part of arithmetic"),
        ("(" * 400 + "D" + ")" * 400, "too long"),
    ],
)
def test_what_is_unclear_is_refused(text, fault):
    with pytest.raises(DataError, match=fault):
        Formula.parse(text)


PIECES = [
    *"+-*/^()[]=,. ²⁻×eDH0129_'\\\n\0",
    "ln",
    "exp",
    "lg",
    "sqrt",
    "**",
    "1e999",
    "lambda",
    "if",
    "not",
    "x0",
    "ρ",
]


@settings(max_examples=600)
@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=25).map("".join)))
def test_any_text_is_a_number_or_a_message(text):
    try:
        formula = Formula.parse(text)
    except DataError:
        return
    assert np.asarray(formula.value(dict.fromkeys(formula.names, 2.0))).dtype == float


def sums(parts):
    return (
        st.tuples(parts, st.sampled_from("+-*/"), parts).map(" ".join)
        | parts.map("({})".format)
        | parts.map("-{}".format)
    )


@settings(max_examples=200)
@given(st.recursive(st.sampled_from(["D", "H", "1.5", "7.0", "D^2", "H^-0.5"]), sums))
def test_precedence_is_that_of_python(text):
    try:
        expected = eval(text.replace("^", "**"), {}, KNOWN)
    except ZeroDivisionError:
        return
    assert Formula.parse(text).value(KNOWN) == pytest.approx(expected, abs=1e-9)
