"""cupy.random: random arrays, made on the device by Philox 4x32-10."""

import inspect as _inspect
from collections.abc import Callable as _Callable
from typing import Any as _Any

from clearwing.array.random._generator import XORWOW as XORWOW
from clearwing.array.random._generator import BitGenerator as BitGenerator
from clearwing.array.random._generator import Generator as Generator
from clearwing.array.random._generator import MRG32k3a as MRG32k3a
from clearwing.array.random._generator import Philox4x3210 as Philox4x3210
from clearwing.array.random._generator import default_rng as default_rng
from clearwing.array.random._legacy import RandomState as RandomState
from clearwing.array.random._legacy import get_random_state as get_random_state
from clearwing.array.random._legacy import reset_states as reset_states
from clearwing.array.random._legacy import set_random_state as set_random_state


def _function(name: str) -> _Callable[..., _Any]:
    """Return a function that calls a method of the current device's RandomState."""

    def function(*arguments: _Any, **keywords: _Any) -> _Any:
        return getattr(get_random_state(), name)(*arguments, **keywords)

    method = getattr(_EXAMPLE, name)
    function.__name__ = function.__qualname__ = name
    function.__doc__ = method.__doc__
    vars(function)["__signature__"] = _inspect.signature(method)
    return function


def bytes(length: int) -> _Any:
    """Return `length` random bytes, on the host."""
    return get_random_state().randint(256, size=length, dtype="uint8").get().tobytes()


_EXAMPLE = RandomState(0)

beta = _function("beta")
binomial = _function("binomial")
chisquare = _function("chisquare")
choice = _function("choice")
dirichlet = _function("dirichlet")
exponential = _function("exponential")
f = _function("f")
gamma = _function("gamma")
geometric = _function("geometric")
gumbel = _function("gumbel")
hypergeometric = _function("hypergeometric")
laplace = _function("laplace")
logistic = _function("logistic")
lognormal = _function("lognormal")
logseries = _function("logseries")
multinomial = _function("multinomial")
multivariate_normal = _function("multivariate_normal")
negative_binomial = _function("negative_binomial")
noncentral_chisquare = _function("noncentral_chisquare")
noncentral_f = _function("noncentral_f")
normal = _function("normal")
pareto = _function("pareto")
permutation = _function("permutation")
poisson = _function("poisson")
power = _function("power")
rand = _function("rand")
randint = _function("randint")
randn = _function("randn")
random_integers = _function("random_integers")
random_sample = _function("random_sample")
rayleigh = _function("rayleigh")
seed = _function("seed")
shuffle = _function("shuffle")
standard_cauchy = _function("standard_cauchy")
standard_exponential = _function("standard_exponential")
standard_gamma = _function("standard_gamma")
standard_normal = _function("standard_normal")
standard_t = _function("standard_t")
triangular = _function("triangular")
uniform = _function("uniform")
vonmises = _function("vonmises")
wald = _function("wald")
weibull = _function("weibull")
zipf = _function("zipf")
random = ranf = sample = random_sample
