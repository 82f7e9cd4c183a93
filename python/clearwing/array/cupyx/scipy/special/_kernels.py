"""The special functions that are kernels: each is an expression over this folder's .cl files."""

import re
from typing import Any

import numpy

from clearwing.array import _core, _each
from clearwing.array._common import publish
from clearwing.array._each import Array

_FILES = (
    "_each/stirling.cl",
    *(
        f"cupyx/scipy/special/{name}.cl"
        for name in ("gamma", "incomplete", "distributions", "bessel", "elliptic")
    ),
)


def uniform_ufunc(name: str, arity: int, function: Any, doc: str, letters: str = "fd") -> Any:
    """Return a ufunc whose arguments and result all have one of the dtypes in `letters`."""
    loops = " ".join(f"{letter * arity}->{letter}" for letter in letters)
    return _core.ufunc(name, loops, function, doc)


def _kernel(name: str, expression: str, doc: str) -> Any:
    """Return a ufunc that evaluates an expression of its arguments, `a`, `b` and `c`."""
    arity = len(set(re.findall(r"\b[abc]\b", expression)))
    cost = 200_000 if "quantile(" in expression or name == "yn" else 10_000
    if name in ("j0", "j1", "y0", "y1"):  # these have no loop that depends on the argument
        cost = 1000

    def function(*operands: Array) -> Array:
        shapes, real = {x.shape for x in operands}, operands[0].dtype
        shape = numpy.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop()
        digamma = f"cw_special_digamma_{'double' if real.itemsize == 8 else 'float'}"
        return _each.evaluate(
            _FILES, expression, operands, shape, real, cost, real=real, DIGAMMA=digamma
        )

    return uniform_ufunc(name, arity, function, doc)


gamma = _kernel("gamma", "gamma_function(a)", "The gamma function.")
rgamma = _kernel("rgamma", "reciprocal_gamma(a)", "1 / gamma(x).")
gammasgn = _kernel("gammasgn", "gamma_sign(a)", "The sign of gamma(x).")
polygamma = _kernel("polygamma", "polygamma(a, b)", "Derivative number n of digamma, at x.")
poch = _kernel("poch", "rising(a, b)", "gamma(z + m) / gamma(z).")
beta = _kernel("beta", "beta_function(a, b)", "The beta function.")
betaln = _kernel("betaln", "log_beta(a, b)", "log(abs(beta(a, b))).")
binom = _kernel("binom", "binomial(a, b)", "The binomial coefficient, of real numbers.")
_hurwitz_zeta = _kernel("hurwitz_zeta", "hurwitz_zeta(a, b)", "The sum of (q + k)**-x.")
_riemann_zeta = _kernel("riemann_zeta", "riemann_zeta(a)", "Riemann's zeta function.")
zetac = _kernel("zetac", "a > 1 ? hurwitz_zeta(a, 2) : riemann_zeta(a) - 1", "zeta(x) - 1.")

gammainc = _kernel("gammainc", "incomplete_gamma(a, b, false)", "The lower tail of gamma(a) at x.")
gammaincc = _kernel("gammaincc", "incomplete_gamma(a, b, true)", "The upper tail of gamma(a) at x.")
gammaincinv = _kernel(
    "gammaincinv", "quantile(false, a, 1, b, false)", "The inverse of gammainc in x."
)
gammainccinv = _kernel(
    "gammainccinv", "quantile(false, a, 1, b, true)", "The inverse of gammaincc in x."
)
betainc = _kernel(
    "betainc", "incomplete_beta(a, b, c, 1 - c)", "The lower tail of beta(a, b) at x."
)
betaincc = _kernel(
    "betaincc", "incomplete_beta(b, a, 1 - c, c)", "The upper tail of beta(a, b) at x."
)
betaincinv = _kernel("betaincinv", "quantile(true, a, b, c, false)", "The inverse of betainc in x.")
betainccinv = _kernel(
    "betainccinv", "quantile(true, a, b, c, true)", "The inverse of betaincc in x."
)
exp1 = _kernel("exp1", "exponential_integral(1, a)", "The exponential integral E1.")
expn = _kernel("expn", "exponential_integral(a, b)", "The exponential integral En.")
expi = _kernel("expi", "principal_exponential_integral(a)", "The exponential integral Ei.")

bdtr = _kernel("bdtr", "binomial_tail(a, b, c, false)", "P(at most k successes in n trials of p).")
bdtrc = _kernel("bdtrc", "binomial_tail(a, b, c, true)", "1 - bdtr(k, n, p).")
bdtri = _kernel(
    "bdtri", "quantile(true, floor(a) + 1, trunc(b) - floor(a), c, true)", "bdtr's inverse in p."
)
nbdtr = _kernel(
    "nbdtr", "negative_binomial_tail(a, b, c, false)", "P(at most k failures before n successes)."
)
nbdtrc = _kernel("nbdtrc", "negative_binomial_tail(a, b, c, true)", "1 - nbdtr(k, n, p).")
nbdtri = _kernel(
    "nbdtri", "quantile(true, trunc(b), trunc(a) + 1, c, false)", "nbdtr's inverse in p."
)
pdtr = _kernel("pdtr", "poisson_tail(a, b, false)", "P(at most k Poisson events of mean m).")
pdtrc = _kernel("pdtrc", "poisson_tail(a, b, true)", "1 - pdtr(k, m).")
pdtri = _kernel("pdtri", "quantile(false, trunc(a) + 1, 1, b, true)", "The inverse of pdtr in m.")
chdtr = _kernel(
    "chdtr", "incomplete_gamma(a / 2, b / 2, false)", "The chi-square distribution function."
)
chdtrc = _kernel("chdtrc", "incomplete_gamma(a / 2, b / 2, true)", "1 - chdtr(v, x).")
chdtri = _kernel("chdtri", "2 * quantile(false, a / 2, 1, b, true)", "The inverse of chdtrc in x.")
gdtr = _kernel("gdtr", "c < 0 ? NAN : incomplete_gamma(b, a * c, false)", "gammainc(b, a * x).")
gdtrc = _kernel("gdtrc", "c < 0 ? NAN : incomplete_gamma(b, a * c, true)", "gammaincc(b, a * x).")
fdtr = _kernel("fdtr", "f_tail(a, b, c, false)", "The F distribution function.")
fdtrc = _kernel("fdtrc", "f_tail(a, b, c, true)", "1 - fdtr(dfn, dfd, x).")
fdtri = _kernel("fdtri", "f_quantile(a, b, c)", "The inverse of fdtr in x.")
stdtr = _kernel("stdtr", "student_tail(a, b)", "Student's t distribution function.")

j0 = _kernel("j0", "bessel_j(0, a)", "The Bessel function J0.")
j1 = _kernel("j1", "bessel_j(1, a)", "The Bessel function J1.")
y0 = _kernel("y0", "bessel_y(0, a)", "The Bessel function Y0.")
y1 = _kernel("y1", "bessel_y(1, a)", "The Bessel function Y1.")
yn = _kernel("yn", "bessel_yn(a, b)", "The Bessel function Y of integer order n.")
i0 = _kernel("i0", "bessel_i(0, false, a)", "The modified Bessel function I0.")
i1 = _kernel("i1", "bessel_i(1, false, a)", "The modified Bessel function I1.")
i0e = _kernel("i0e", "bessel_i(0, true, a)", "i0(x) * exp(-abs(x)).")
i1e = _kernel("i1e", "bessel_i(1, true, a)", "i1(x) * exp(-abs(x)).")
k0 = _kernel("k0", "bessel_k(0, false, a)", "The modified Bessel function K0.")
k1 = _kernel("k1", "bessel_k(1, false, a)", "The modified Bessel function K1.")
k0e = _kernel("k0e", "bessel_k(0, true, a)", "k0(x) * exp(x).")
k1e = _kernel("k1e", "bessel_k(1, true, a)", "k1(x) * exp(x).")

ellipk = _kernel("ellipk", "complete_elliptic(1 - a, false)", "The complete elliptic integral K.")
ellipkm1 = _kernel("ellipkm1", "complete_elliptic(a, false)", "ellipk(1 - p).")
ellipe = _kernel("ellipe", "complete_elliptic(1 - a, true)", "The complete elliptic integral E.")


def zeta(x: Array, q: Array = None, out: Array = None) -> Array:
    """Return Riemann's zeta function, or with `q`, Hurwitz's."""
    return _riemann_zeta(x, out=out) if q is None else _hurwitz_zeta(x, q, out=out)


btdtr, btdtri = betainc, betaincinv
publish(globals(), but=[uniform_ufunc], also=_core.ufunc)
