"""The continuous distributions, as methods that RandomState and Generator share.

Those with a closed form are compositions that fuse. The others use the kernels of continuous.cl.
"""

import math
import warnings
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._each import Array, operand
from clearwing.array.random._arguments import floats, parameter, require, shape_of
from clearwing.array.random._stream import Shape, Source, Stream


class Draw:
    """One call's shape and dtypes, and the standard variates that go into its result."""

    def __init__(self, stream: Stream, shape: Shape, dtype: Any) -> None:
        self.stream, self.shape = stream, shape
        self.dtype, self.real = floats(dtype)

    def uniform(self) -> Array:
        """In [0, 1)."""
        return self.stream.fused("uniform", self.shape, self.real)

    def open_uniform(self) -> Array:
        """In (0, 1), and symmetric: the middles of the steps that `uniform` takes."""
        return self.uniform() + float(numpy.finfo(self.real).eps) / 2

    def exponential(self) -> Array:
        return -cp.log(self.open_uniform())

    def normal(self) -> Array:
        if self.real == numpy.float32:
            return self.stream.fused("normal", self.shape, self.real)
        # The engine's normal numbers end at 5.7, as TensorFlow's do, which float64 can better.
        return cp.sqrt(2 * self.exponential()) * cp.cos(math.pi * self.open_uniform())

    def sample(self, name: str, *parameters: Any, dtype: Any = None) -> Array:
        arrays = (operand(x, self.real) for x in parameters)
        return self.stream.sample(name, self.shape, dtype or self.real, self.real, *arrays)

    def chisquare(self, df: Any, noncentrality: Any = None) -> Array:
        if noncentrality is None:
            return 2 * self.sample("gamma", df / 2)
        extra = self.sample("poisson", noncentrality / 2, dtype=numpy.int64)
        return 2 * self.sample("gamma", df / 2 + extra.astype(self.real))

    def result(self, values: Array) -> Array:
        return values.astype(self.dtype, copy=False)


class Continuous(Source):
    """Parameters are numbers or arrays, and broadcast to `size`."""

    def _begin(self, size: Any, dtype: Any, *parameters: Any) -> tuple[Draw, list[Any]]:
        real = floats(dtype)[1]
        values = [parameter(x, real) for x in parameters]
        return Draw(self._stream, shape_of(size, *values), dtype), values

    def _unit(self, size: Any, dtype: Any) -> Array:
        # Rounding a wider draw to float16 could give 1.
        return self._stream.fused("uniform", shape_of(size), floats(dtype)[0])

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw evenly from `low` up to `high`."""
        draw, (low, high) = self._begin(size, dtype, low, high)
        return draw.result(low + (high - low) * self._unit(draw.shape, dtype).astype(draw.real))

    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw from the normal distribution with mean `loc` and standard deviation `scale`."""
        draw, (loc, scale) = self._begin(size, dtype, loc, scale)
        return draw.result(loc + scale * draw.normal())

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the normal distribution with mean 0 and variance 1."""
        draw = Draw(self._stream, shape_of(size), dtype)
        return draw.result(draw.normal())

    def lognormal(
        self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw numbers whose logarithms are normal."""
        draw, (mean, sigma) = self._begin(size, dtype, mean, sigma)
        return draw.result(cp.exp(mean + sigma * draw.normal()))

    def exponential(self, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the exponential distribution with mean `scale`."""
        draw, (scale,) = self._begin(size, dtype, scale)
        require(scale >= 0, "scale < 0")
        return draw.result(scale * draw.exponential())

    def standard_exponential(self, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the exponential distribution with mean 1."""
        return self.exponential(1.0, size, dtype)

    def standard_cauchy(self, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the Cauchy distribution with median 0 and scale 1."""
        draw, _ = self._begin(size, dtype)
        return draw.result(cp.tan(math.pi * (draw.open_uniform() - 0.5)))

    def gumbel(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw from the Gumbel distribution of maxima."""
        draw, (loc, scale) = self._begin(size, dtype, loc, scale)
        return draw.result(loc - scale * cp.log(draw.exponential()))

    def laplace(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw from the Laplace, or double exponential, distribution."""
        draw, (loc, scale) = self._begin(size, dtype, loc, scale)
        centred = 2 * draw.open_uniform() - 1
        return draw.result(loc + scale * cp.copysign(cp.log(1 - abs(centred)), centred))

    def logistic(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw from the logistic distribution."""
        draw, (loc, scale) = self._begin(size, dtype, loc, scale)
        u = draw.open_uniform()
        return draw.result(loc + scale * cp.log(u / (1 - u)))

    def pareto(self, a: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the Pareto II, or Lomax, distribution."""
        draw, (a,) = self._begin(size, dtype, a)
        require(a > 0, "a <= 0")
        return draw.result(cp.expm1(draw.exponential() / a))

    def power(self, a: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from [0, 1] with density a * x**(a - 1)."""
        draw, (a,) = self._begin(size, dtype, a)
        require(a >= 0, "a < 0")
        return draw.result(cp.exp(-draw.exponential() / a))

    def rayleigh(self, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the Rayleigh distribution with mode `scale`."""
        draw, (scale,) = self._begin(size, dtype, scale)
        require(scale >= 0, "scale < 0")
        return draw.result(scale * cp.sqrt(2 * draw.exponential()))

    def weibull(self, a: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the Weibull distribution with shape `a`."""
        draw, (a,) = self._begin(size, dtype, a)
        require(a >= 0, "a < 0")
        return draw.result(cp.where(cp.asarray(a != 0), cp.exp(cp.log(draw.exponential()) / a), 0))

    def triangular(
        self, left: Any, mode: Any, right: Any, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw from `left` to `right`, with a density that peaks at `mode`."""
        draw, (left, mode, right) = self._begin(size, dtype, left, mode, right)
        require(left <= mode, "left > mode")
        require(mode <= right, "mode > right")
        require(left != right, "left == right")
        u, width = draw.uniform(), right - left
        rising = left + width * cp.sqrt(u * ((mode - left) / width))
        falling = right - width * cp.sqrt((1 - u) * ((right - mode) / width))
        return draw.result(cp.where(u * width < mode - left, rising, falling))

    def wald(self, mean: Any, scale: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the Wald, or inverse Gaussian, distribution."""
        draw, (mean, scale) = self._begin(size, dtype, mean, scale)
        require((mean > 0) & (scale > 0), "mean <= 0 or scale <= 0")
        # Michael, Schucany and Haas choose between two roots, mean * ratio and mean / ratio.
        y = cp.square(draw.normal()) * (mean / (2 * scale))
        ratio = 1 + y + cp.sqrt(y * (y + 2))
        return draw.result(cp.where(draw.uniform() * (1 + ratio) < 1, mean * ratio, mean / ratio))

    def vonmises(self, mu: Any, kappa: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw angles from -pi to pi, around `mu` with concentration `kappa`."""
        draw, (mu, kappa) = self._begin(size, dtype, mu, kappa)
        require(kappa >= 0, "kappa < 0")
        angle = mu + draw.sample("von_mises", kappa)
        return draw.result(angle - math.tau * cp.rint(angle / math.tau))

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the gamma distribution with mean `shape * scale`."""
        draw, (shape, scale) = self._begin(size, dtype, shape, scale)
        require((shape >= 0) & (scale >= 0), "shape < 0 or scale < 0")
        return draw.result(scale * draw.sample("gamma", shape))

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the gamma distribution with scale 1."""
        return self.gamma(shape, 1.0, size, dtype)

    def beta(self, a: Any, b: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the beta distribution."""
        draw, (a, b) = self._begin(size, dtype, a, b)
        require((a > 0) & (b > 0), "a <= 0 or b <= 0")
        return draw.result(draw.sample("beta", a, b))

    def chisquare(self, df: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the chi-square distribution with `df` degrees of freedom."""
        draw, (df,) = self._begin(size, dtype, df)
        require(df > 0, "df <= 0")
        return draw.result(draw.chisquare(df))

    def noncentral_chisquare(
        self, df: Any, nonc: Any, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw from the chi-square distribution with noncentrality `nonc`."""
        draw, (df, nonc) = self._begin(size, dtype, df, nonc)
        require((df > 0) & (nonc >= 0), "df <= 0 or nonc < 0")
        return draw.result(draw.chisquare(df, nonc))

    def f(self, dfnum: Any, dfden: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from the F distribution."""
        draw, (dfnum, dfden) = self._begin(size, dtype, dfnum, dfden)
        require((dfnum > 0) & (dfden > 0), "dfnum <= 0 or dfden <= 0")
        return draw.result(draw.chisquare(dfnum) / draw.chisquare(dfden) * (dfden / dfnum))

    def noncentral_f(
        self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None, dtype: Any = float
    ) -> Array:
        """Draw from the F distribution with noncentrality `nonc`."""
        draw, (dfnum, dfden, nonc) = self._begin(size, dtype, dfnum, dfden, nonc)
        require((dfnum > 0) & (dfden > 0) & (nonc >= 0), "dfnum <= 0, dfden <= 0 or nonc < 0")
        return draw.result(draw.chisquare(dfnum, nonc) / draw.chisquare(dfden) * (dfden / dfnum))

    def standard_t(self, df: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw from Student's t distribution with `df` degrees of freedom."""
        draw, (df,) = self._begin(size, dtype, df)
        require(df > 0, "df <= 0")
        return draw.result(draw.normal() * cp.sqrt(df / draw.chisquare(df)))

    def dirichlet(self, alpha: Any, size: Any = None, dtype: Any = float) -> Array:
        """Draw shares that sum to 1 along the last axis; the result has shape size + alpha's."""
        alpha = cp.asarray(alpha, floats(dtype)[1])
        require(alpha.ndim > 0, "alpha must have at least one dimension")
        require((alpha >= 0) & (alpha > 0).any(-1, keepdims=True), "alpha < 0, or all of it is 0")
        draw = Draw(self._stream, shape_of(size) + alpha.shape, dtype)
        logarithms = draw.sample("log_gamma", alpha)
        shares = cp.exp(logarithms - logarithms.max(-1, keepdims=True))
        return draw.result(shares / shares.sum(-1, keepdims=True))

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "ignore",
        tol: float = 1e-8,
        method: str = "cholesky",
        dtype: Any = float,
    ) -> Array:
        """Draw normal vectors. A singular `cov` needs the method "eigh" or "svd"."""
        mean, cov = (cp.asarray(x, floats(dtype)[1]) for x in (mean, cov))
        require(mean.ndim == 1, "mean must be 1 dimensional")
        require(cov.shape == mean.shape * 2, "cov must be square, and as long as mean")
        require(method in ("cholesky", "eigh", "svd"), "method must be cholesky, eigh or svd")
        require(
            check_valid in ("ignore", "warn", "raise"), "check_valid must be ignore, warn or raise"
        )
        factor = _square_root(cov, method)
        if check_valid != "ignore":
            rounding = 8 * len(cov) * float(numpy.finfo(cov.dtype).eps) * abs(cov).max()
            if not (abs(factor @ factor.T - cov) <= tol * (1 + abs(cov)) + rounding).all():
                message = "covariance is not symmetric positive-semidefinite"
                require(check_valid == "warn", message)
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        draw = Draw(self._stream, shape_of(size) + mean.shape, dtype)
        return draw.result(mean + draw.normal() @ factor.T)


def _square_root(covariance: Array, method: str) -> Array:
    if method == "eigh":
        values, vectors = cp.linalg.eigh(covariance)
    elif method == "svd":
        vectors, values, _ = cp.linalg.svd(covariance)
    else:
        factor = cp.linalg.cholesky(covariance)
        if not cp.isfinite(factor).all():
            raise numpy.linalg.LinAlgError(
                "the covariance is not positive definite; if it is semidefinite, use method='eigh'"
            )
        return factor
    return vectors * cp.sqrt(abs(values))
