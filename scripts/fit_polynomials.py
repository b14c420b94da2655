"""Fits the catalogue's polynomials, and writes them as helper ops.

    .deps/venv/bin/python scripts/fit_polynomials.py > src/expr/catalogue/polynomials.def

Each is the minimax polynomial of the lowest degree that stays within its tolerance, found by the
Remez exchange on a grid.
"""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np

Real = Any  # mpmath has no type annotations
Function = Callable[[Real], Real]

mp.mp.dps = 60
GRID_SIZE = 400
SINGLE, DOUBLE = 2.0**-26, 2.0**-55


@dataclass(frozen=True)
class Form:
    use: str  # the form_use that it serves
    low: float
    high: float
    tolerance: float
    double: bool = False


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    function: Function
    forms: list[Form]
    # What the tolerance is multiplied by at a point. By default, the function's own size.
    scale: Function | None = None


def single(low: float, high: float, tolerance: float) -> list[Form]:
    return [Form("FOR_ANY", low, high, tolerance)]


def double(low: float, high: float, tolerance: float = DOUBLE) -> list[Form]:
    return [Form("FOR_ANY", low, high, tolerance, double=True)]


def both(low: float, high: float, slack: float = 1) -> list[Form]:
    return [Form("FOR_SINGLE", low, high, slack * SINGLE), *double(low, high, slack * DOUBLE)]


def of_root(function: Function) -> Function:
    return lambda s: function(mp.sqrt(s))


def of_ratio(function: Function, centre: float, pole: float) -> Function:
    """The function of x, as one of q = (x - centre) / (x + pole)."""
    return lambda q: function((centre + pole * q) / (1 - q))


def expm1_excess(x: Real) -> Real:
    return (mp.expm1(x) - x) / x**2


def log1p_excess(x: Real) -> Real:
    return (mp.log1p(x) - x) / x**2


def erfcx(x: Real) -> Real:
    return mp.exp(x * x) * mp.erfc(x)


def gelu_slope(x: Real) -> Real:
    return mp.ncdf(x) + x * mp.npdf(x)


GELU_ROOT = mp.findroot(lambda a: gelu_slope(-a), 0.75)


def tail_scale(a: Real) -> Real:
    """The relative error allowed in the normal tail: 1e-6 of the whole, and a part of an ULP."""
    part_of_ulp = min(2e-4 * mp.exp(4.2 * max(a - 4, 0)), 1.5e-3)  # f16 fades out, then bf16 rules
    return min(1e-6 / mp.ncdf(-a), part_of_ulp) + 0.3 * max(a - 13.5, 0) ** 2


def erf_excess(x: Real) -> Real:
    return (x / mp.erf(x)) ** 2 - x * x


def erf_excess_scale(x: Real) -> Real:
    """For an error in erf of 1e-6, and less in the tail, where 1 + erf(-x) would show it."""
    return min(1e-6, 3e-8 + 1e-4 * mp.erfc(x)) * 2 / mp.ln2 * (1 + x * x / erf_excess(x))


def erfinv_ratio(s: Real) -> Real:
    """y / s, where 1 - erf(y)^2 = exp(-s^2)."""
    return mp.findroot(lambda y: mp.log(mp.erfc(y) * (1 + mp.erf(y))) + s * s, (0.9 * s, s)) / s


def scaled_bessel(order: int) -> Function:
    return lambda t: mp.besseli(order, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t)


FITS = [
    Fit("expm1", "(expm1(x) - x) / x^2", expm1_excess, both(-0.35, 0.35, 10)),
    Fit(
        "exp2",
        "(2^x - 1) / x",
        lambda x: (2**x - 1) / x,
        single(-0.5, 0.5, 1.1e-7),
        lambda x: 2**x / (abs(x) + 0.02),
    ),
    Fit(
        "log1p",
        "(log1p(x) - x) / x^2",
        log1p_excess,
        single(-0.293, 0.415, 2e-7),
    ),
    Fit(
        "small_expm1",
        "(expm1(x) - x) / x^2",
        expm1_excess,
        single(-0.125, 0.125, 1e-5),
    ),
    Fit(
        "small_log1p",
        "(log1p(x) - x) / x^2",
        log1p_excess,
        single(-0.125, 0.125, 1.5e-5),
    ),
    Fit("unit_log1p", "(log1p(x) - x) / x^2", log1p_excess, single(0, 1, 1e-7)),
    Fit("rough_log1p", "log1p(x) / x", lambda x: mp.log1p(x) / x, single(0, 1, 1.5e-6)),
    Fit(
        "small_tanh",
        "(tanh(r) - r) / r^3, where x = r^2",
        of_root(lambda r: (mp.tanh(r) - r) / r**3),
        single(0, 0.0625, 1e-6),
        lambda s: 1 / (s + 0.001),
    ),
    Fit(
        "sin",
        "(sin(r) - r) / r^3, where x = r^2",
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        single(0, 2.5, 5e-8),  # 1 - cos(x) shows any error
        lambda s: 1 / (s + 0.01),
    ),
    Fit(
        "erf",
        "erf(r) / r - 1, where x = r^2",
        of_root(lambda r: mp.erf(r) / r - 1),
        single(0, 1, SINGLE),
        lambda s: 1,
    ),
    Fit(
        "erf_excess",
        "log2((r / erf(r))^2 - r^2), where x = r^2",
        of_root(lambda r: mp.log(erf_excess(r), 2)),
        single(0, 16, 1),  # the last coefficient must be negative: x is not clamped
        of_root(erf_excess_scale),
    ),
    Fit(
        "normal_centre",
        "(normcdf(r) - 1/2) / r - 3/8, where x = r^2",
        of_root(lambda r: (mp.ncdf(r) - 0.5) / r - 0.375),
        both(0, 1, 0.25),
        lambda s: 1,
    ),
    Fit(
        "gelu_slope_centre",
        "(gelu'(r) - 1/2) / r - 5/8, where x = r^2",
        of_root(lambda r: (gelu_slope(r) - 0.5) / r - 0.625),
        both(0, 1, 0.25),
        lambda s: 1,
    ),
    Fit(
        "normal_tail",
        "a normcdf(-a) exp(a^2 / 2), where x = (a - 1.5) / (a + 3)",
        of_ratio(lambda a: a * mp.ncdf(-a) * mp.exp(a * a / 2), 1.5, 3),
        [Form("FOR_SINGLE", -0.125, 0.77, 2 * SINGLE), *double(-0.125, 1)],
    ),
    Fit(
        "normal_half",
        "(a + 3) normcdf(-a) exp(a^2 / 2), where x = a / (a + 3)",
        of_ratio(lambda a: (a + 3) * mp.ncdf(-a) * mp.exp(a * a / 2), 0, 3),
        double(0, 0.9283, 2 * DOUBLE),
    ),
    Fit(
        "normal_exponent",
        "log2(normcdf(-x)) / 2",
        lambda a: mp.log(mp.ncdf(-a), 2) / 2,
        single(0, 14.5, 0.5 / math.log(2)),
        tail_scale,
    ),
    Fit(
        "gelu_slope_exponent",
        f"log2(gelu'(-x) / ({mp.nstr(GELU_ROOT, 10)} - x)) / 2",
        lambda a: mp.log(gelu_slope(-a) / (GELU_ROOT - a), 2) / 2,
        single(0, 15, 0.5 / math.log(2)),
        tail_scale,
    ),
    Fit("erfcx", "erfcx(x)", erfcx, double(-0.75, 0.75)),
    Fit(
        "erfcx_slope",
        "(a^2 + a + 1/2) erfcx'(a), where x = (a - 1) / (a + 2.5)",
        of_ratio(lambda a: (2 * a * a + 2 * a + 1) * (a * erfcx(a) - 1 / mp.sqrt(mp.pi)), 1, 2.5),
        double(-1 / 6, 1),
    ),
    Fit(
        "erfinv",
        "y / s, where 1 - erf(y)^2 = exp(-s^2) and x = (s - 3) / (s + 3)",
        of_ratio(erfinv_ratio, 3, 3),
        double(-1, 0.802, 2e-8),
    ),
    Fit(
        "digamma",
        "a^2 (digamma(a) - log(a - 1/2)), where x = (a - 2) / (a + 1)",
        of_ratio(lambda a: a * a * (mp.digamma(a) - mp.log(a - 0.5)), 2, 1),
        double(-0.5, 1, 4 * DOUBLE),
    ),
    Fit(
        "lgamma_dip",
        "lgamma(x - 2.625)",
        lambda x: mp.log(abs(mp.gamma(x - 2.625))),
        double(-0.0625, 0.0625),
    ),
    Fit("small_i0", "I0(r), where x = r^2", of_root(lambda r: mp.besseli(0, r)), double(0, 144)),
    Fit(
        "small_i1",
        "I1(r) / r, where x = r^2",
        of_root(lambda r: mp.besseli(1, r) / r),
        double(0, 144),
    ),
    Fit("large_i0", "I0(a) exp(-a) sqrt(a), where x = 1/a", scaled_bessel(0), double(0, 1 / 12)),
    Fit("large_i1", "I1(a) exp(-a) sqrt(a), where x = 1/a", scaled_bessel(1), double(0, 1 / 12)),
]


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """The largest error of each run of one sign, less the smaller ends if there are too many."""
    peaks: list[int] = []
    for i, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(points: list[tuple[Real, Real, Real]], terms: int) -> list[Real] | None:
    """Coefficients that meet each (x, value, tolerance), or None if so few cannot."""
    nodes = [i * (len(points) - 1) // terms for i in range(terms + 1)]
    for _ in range(30):
        rows = [
            [points[i][0] ** k for k in range(terms)] + [(-1) ** row * points[i][2]]
            for row, i in enumerate(nodes)
        ]
        *coefficients, level = mp.lu_solve(rows, [points[i][1] for i in nodes])
        if abs(level) > 1:  # no polynomial does better than an error that alternates
            return None
        errors = [(mp.polyval(coefficients[::-1], x) - y) / limit for x, y, limit in points]
        if max(map(abs, errors)) < 1.001 * abs(level):
            return list(coefficients)
        nodes = alternating_peaks(errors, terms + 1)
    raise ArithmeticError("the exchange does not settle")


def fit_form(fit: Fit, form: Form) -> list[str]:
    function = fit.function
    scale = fit.scale or (lambda x: abs(function(x)))
    middle, half = mp.mpf(form.low + form.high) / 2, mp.mpf(form.high - form.low) / 2
    grid = [middle - half * mp.cospi(mp.mpf(i + 0.5) / GRID_SIZE) for i in range(GRID_SIZE)]
    points = [(x, function(x), form.tolerance * scale(x)) for x in grid]
    for terms in range(2, 40):
        if coefficients := remez(points, terms):
            return [str(float(c) if form.double else np.float32(float(c))) for c in coefficients]
    raise ArithmeticError(f"{fit.name} needs too many terms")


def write_op(fit: Fit) -> None:
    print(f"\n// {fit.meaning}")
    print(f'OP(FIT_{fit.name.upper()}, "_fit_{fit.name}", "x", "",')
    for form in fit.forms:
        lines = textwrap.wrap(f"_poly(x, {', '.join(fit_form(fit, form))})", 88)
        print(f"   .forms[{form.use}] = DEFINE( // from {form.low:.4g} to {form.high:.4g}")
        print("\n".join(f'       "{line}"' for line in lines), end="")
        print("))" if form is fit.forms[-1] else "),")


if __name__ == "__main__":
    print("// Written by scripts/fit_polynomials.py.")
    for each in FITS:
        write_op(each)
