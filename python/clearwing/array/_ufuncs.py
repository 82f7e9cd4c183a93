"""The ufuncs: those that are one op of the engine, and those composed of several."""

import functools
import math
from collections.abc import Callable
from typing import Any

from clearwing.array import _core
from clearwing.array._common import is_inexact, widened
from clearwing.array._core import ndarray, ufunc

_INTEGERS = "bBhHiIqQ"
_FLOATS = "efd"
_REALS = _INTEGERS + _FLOATS
_INEXACT = _FLOATS + "FD"
_NUMBERS = _INTEGERS + _INEXACT
_ALL = "?" + _NUMBERS
_NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)

_public: dict[str, ufunc] = {}


def loops(letters: str, pattern: str) -> str:
    """Return a loop for each dtype: in `pattern`, T stands for it and R for its real part."""
    real = {"F": "f", "D": "d"}
    return " ".join(pattern.replace("T", t).replace("R", real.get(t, t)) for t in letters)


def _define(name: str, types: str, function: str | Callable[..., Any]) -> ufunc:
    result = ufunc(name, types, function, f"NumPy's {name}, elementwise, on the device.")
    _public[name] = result
    return result


def _unary(name: str, letters: str, function: str | Callable[..., Any]) -> ufunc:
    return _define(name, loops(letters, "T->T"), function)


def _binary(name: str, letters: str, function: str | Callable[..., Any]) -> ufunc:
    return _define(name, loops(letters, "TT->T"), function)


def _comparison(name: str) -> ufunc:
    types = f"{loops('?' + _INTEGERS, 'TT->?')} qQ->? Qq->? {loops(_INEXACT, 'TT->?')}"
    return _define(name, types, name.upper())


def _rounding_once(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: function(*map(widened, operands))


add = _binary("add", _ALL, "ADD")
subtract = _define("subtract", "??->! " + loops(_NUMBERS, "TT->T"), "SUBTRACT")
multiply = _binary("multiply", _ALL, "MULTIPLY")
divide = _define("divide", "qq->d qQ->d Qq->d QQ->d " + loops(_INEXACT, "TT->T"), "DIVIDE")
floor_divide = _binary("floor_divide", _REALS, "FLOOR_DIVIDE")
remainder = _binary("remainder", _REALS, "REMAINDER")
fmod = _binary("fmod", _REALS, "FMOD")
power = _binary("power", _NUMBERS, "POWER")
float_power = _binary("float_power", "dD", "POWER")
maximum = _binary("maximum", _ALL, "MAXIMUM")
minimum = _binary("minimum", _ALL, "MINIMUM")
arctan2 = _binary("arctan2", _FLOATS, "ATAN2")
hypot = _binary("hypot", _FLOATS, "HYPOT")
copysign = _binary("copysign", _FLOATS, "COPYSIGN")
gcd = _define("gcd", "??->! " + loops(_INTEGERS, "TT->T"), "GCD")

equal, not_equal = _comparison("equal"), _comparison("not_equal")
less, less_equal = _comparison("less"), _comparison("less_equal")
greater, greater_equal = _comparison("greater"), _comparison("greater_equal")
logical_and = _define("logical_and", loops(_ALL, "TT->?"), "LOGICAL_AND")
logical_or = _define("logical_or", loops(_ALL, "TT->?"), "LOGICAL_OR")
logical_xor = _define("logical_xor", loops(_ALL, "TT->?"), "LOGICAL_XOR")
logical_not = _define("logical_not", loops(_ALL, "T->?"), "LOGICAL_NOT")
isnan = _define("isnan", loops(_ALL, "T->?"), "ISNAN")
isinf = _define("isinf", loops(_ALL, "T->?"), "ISINF")
isfinite = _define("isfinite", loops(_ALL, "T->?"), "ISFINITE")
signbit = _define("signbit", loops("?" + _REALS, "T->?"), "SIGNBIT")

bitwise_and = _binary("bitwise_and", "?" + _INTEGERS, "BITWISE_AND")
bitwise_or = _binary("bitwise_or", "?" + _INTEGERS, "BITWISE_OR")
bitwise_xor = _binary("bitwise_xor", "?" + _INTEGERS, "BITWISE_XOR")
invert = _unary("invert", "?" + _INTEGERS, "BITWISE_NOT")
left_shift = _binary("left_shift", _INTEGERS, "SHIFT_LEFT")
right_shift = _binary("right_shift", _INTEGERS, "SHIFT_RIGHT")

negative = _define("negative", "?->! " + loops(_NUMBERS, "T->T"), "NEGATIVE")
positive = _define("positive", "?->! " + loops(_NUMBERS, "T->T"), lambda x: x)
absolute = _define("absolute", loops(_ALL, "T->R"), "ABS")
fabs = _unary("fabs", _FLOATS, "ABS")
sign = _define("sign", "?->! " + loops(_NUMBERS, "T->T"), "SIGN")
square = _unary("square", _NUMBERS, "SQUARE")
conjugate = _unary("conjugate", _NUMBERS, "CONJUGATE")
cbrt = _unary("cbrt", _FLOATS, "CBRT")
floor = _unary("floor", "?" + _REALS, "FLOOR")
ceil = _unary("ceil", "?" + _REALS, "CEIL")
trunc = _unary("trunc", "?" + _REALS, "TRUNC")
fix = _unary("fix", "?" + _REALS, "TRUNC")
rint = _unary("rint", _INEXACT, "RINT")
sqrt = _unary("sqrt", _INEXACT, "SQRT")
exp = _unary("exp", _INEXACT, "EXP")
exp2 = _unary("exp2", _INEXACT, "EXP2")
expm1 = _unary("expm1", _INEXACT, "EXPM1")
log = _unary("log", _INEXACT, "LOG")
log2 = _unary("log2", _INEXACT, "LOG2")
log10 = _unary("log10", _INEXACT, "LOG10")
log1p = _unary("log1p", _INEXACT, "LOG1P")
sin, arcsin = _unary("sin", _INEXACT, "SIN"), _unary("arcsin", _INEXACT, "ASIN")
cos, arccos = _unary("cos", _INEXACT, "COS"), _unary("arccos", _INEXACT, "ACOS")
tan, arctan = _unary("tan", _INEXACT, "TAN"), _unary("arctan", _INEXACT, "ATAN")
sinh, arcsinh = _unary("sinh", _INEXACT, "SINH"), _unary("arcsinh", _INEXACT, "ASINH")
cosh, arccosh = _unary("cosh", _INEXACT, "COSH"), _unary("arccosh", _INEXACT, "ACOSH")
tanh, arctanh = _unary("tanh", _INEXACT, "TANH"), _unary("arctanh", _INEXACT, "ATANH")

# These are not in the namespace under these names.
choose_between = ufunc("where", loops(_ALL, "?TT->T"), "SELECT")
join_parts = ufunc("complex", "ff->F dd->D", "COMPLEX")  # an infinity times 1j would make a NaN
rsqrt = ufunc("rsqrt", loops(_INEXACT, "T->T"), "RSQRT", "The reciprocal of the square root.")
_count_bits = ufunc("popcount", loops(_INTEGERS, "T->T"), "POPCOUNT")
_scale = ufunc("scale", loops(_FLOATS, "TT->T"), "LDEXP")
_exponent = ufunc("logb", loops(_FLOATS, "T->T"), "LOGB")


def _reciprocal(x: ndarray) -> ndarray:
    if x.dtype.kind == "c":
        return choose_between(x == 0, complex(math.nan, math.nan), 1 / x)
    return 1 / x if is_inexact(x.dtype) else x * (absolute(x) == 1)


def _log_sum(a: ndarray, b: ndarray, raised: ufunc, scale: float) -> ndarray:
    gap = choose_between(a == b, 0, -absolute(a - b))
    return maximum(a, b) + log1p(raised(gap)) / scale


def _heaviside(x: ndarray, at_zero: ndarray) -> ndarray:
    return choose_between(x == 0, at_zero, choose_between(isnan(x), x, x > 0))


def _least_multiple(a: ndarray, b: ndarray) -> ndarray:
    return absolute(a) // gcd(a, b) * absolute(b)


def _split_fraction(x: ndarray) -> tuple[ndarray, ndarray]:
    return copysign(choose_between(isinf(x), 0, x - trunc(x)), x), trunc(x)


def _split_exponent(x: ndarray) -> tuple[ndarray, ndarray]:
    exponent = choose_between(isfinite(x) & (x != 0), _exponent(x) + 1, 0)
    return _scale(x, -exponent), exponent


def _load_exponent(x: ndarray, exponent: ndarray) -> ndarray:
    return _scale(widened(x), exponent.astype(widened(x).dtype))


def _sinc(x: ndarray) -> ndarray:
    return choose_between(x == 0, 1, sin(x * math.pi) / (x * math.pi))


def _bessel_i0(x: ndarray) -> ndarray:
    """The power series below 20, and Hankel's expansion above."""
    size = absolute(x)
    near = functools.reduce(
        lambda s, k: 1 + s * (size * size) * (0.25 / k**2), range(36, 0, -1), x * 0
    )
    far = functools.reduce(
        lambda s, k: 1 + s / size * ((2 * k - 1) ** 2 / (8 * k)), range(20, 0, -1), x * 0
    )
    half = exp(size / 2)
    return choose_between(
        isinf(x),
        size,
        choose_between(size < 20, near, half * far * rsqrt(size) * _NORMAL_PEAK * half),
    )


reciprocal = _unary("reciprocal", _NUMBERS, _reciprocal)
fmax = _binary("fmax", _ALL, lambda a, b: choose_between(isnan(b) | (a >= b), a, b))
fmin = _binary("fmin", _ALL, lambda a, b: choose_between(isnan(b) | (a <= b), a, b))
logaddexp = _binary("logaddexp", _FLOATS, _rounding_once(lambda a, b: _log_sum(a, b, exp, 1)))
logaddexp2 = _binary(
    "logaddexp2", _FLOATS, _rounding_once(lambda a, b: _log_sum(a, b, exp2, math.log(2)))
)
heaviside = _binary("heaviside", _FLOATS, _heaviside)
lcm = _define("lcm", "??->! " + loops(_INTEGERS, "TT->T"), _least_multiple)
divmod = _define("divmod", loops(_REALS, "TT->TT"), lambda a, b: (a // b, a % b))
modf = _define("modf", loops(_FLOATS, "T->TT"), _split_fraction)
frexp = _define("frexp", loops(_FLOATS, "T->Ti"), _split_exponent)
ldexp = _define("ldexp", "ei->e fi->f eq->e fq->f di->d dq->d", _load_exponent)
nextafter = _binary("nextafter", _FLOATS, _core.next_after)
deg2rad = _unary("deg2rad", _FLOATS, _rounding_once(lambda x: x * (math.pi / 180)))
rad2deg = _unary("rad2deg", _FLOATS, _rounding_once(lambda x: x * (180 / math.pi)))
sinc = _unary("sinc", _INEXACT, _rounding_once(_sinc))
i0 = _unary("i0", _FLOATS, _rounding_once(_bessel_i0))
bitwise_count = _define(
    "bitwise_count", loops(_INTEGERS, "T->B"), lambda x: _count_bits(absolute(x))
)

_SYNONYMS = {
    "abs": absolute,
    "acos": arccos,
    "acosh": arccosh,
    "asin": arcsin,
    "asinh": arcsinh,
    "atan": arctan,
    "atan2": arctan2,
    "atanh": arctanh,
    "bitwise_invert": invert,
    "bitwise_left_shift": left_shift,
    "bitwise_not": invert,
    "bitwise_right_shift": right_shift,
    "conj": conjugate,
    "degrees": rad2deg,
    "mod": remainder,
    "pow": power,
    "radians": deg2rad,
    "true_divide": divide,
}
# Every ufunc of the namespace, by each of its names.
by_name = {**_public, **_SYNONYMS}
_core.bind_operators(by_name)
