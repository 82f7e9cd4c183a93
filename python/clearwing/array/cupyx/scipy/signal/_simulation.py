"""The responses of linear systems, in time and by frequency.

A system is an `lti` or a `dlti`, or a tuple of the arguments of one, which ends with any `dt`.
"""

import importlib
import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.interpolate._fitting import make_interp_spline

from ._arguments import precise, ramp
from ._filtering import lfilter
from ._host import downloaded, scipy_signal
from ._responses import freqs, freqs_zpk, freqz, freqz_zpk


def _on_host(system: Any, is_discrete: bool) -> Any:
    if isinstance(system, tuple | list):
        parts, signal = downloaded(system), scipy_signal()
        return signal.dlti(*parts[:-1], dt=parts[-1]) if is_discrete else signal.lti(*parts)
    if (system.dt is not None) != is_discrete:
        time = "discrete" if is_discrete else "continuous"
        raise AttributeError(f"this function can only be used with {time}-time systems")
    return getattr(system, "_on_host", system)


def _linalg() -> Any:
    return importlib.import_module("scipy.linalg")


def _balanced(A: Any, least: float) -> tuple[Any, Any]:
    """Return B and a column s, with A = s * B / s.T.

    The states of a transfer function can differ in size by more than all of a float's digits.
    Elements under `least` do no harm, and scaling them apart would.
    """
    sizes = abs(A) + least * numpy.eye(len(A))
    with numpy.errstate(invalid="ignore"):  # SciPy also casts the scales to integers
        scales = _linalg().matrix_balance(sizes, permute=False, separate=True)[1][0][:, None]
    return A / scales * scales.T, scales


def _exponential(A: Any) -> Any:
    balanced, scales = _balanced(A, 1)
    return scales * _linalg().expm(balanced) / scales.T


def _states(A: Any, first: Any, pushes: Array) -> Array:
    """Return the rows x[0] = first, and x[k + 1] = A x[k] + pushes[k].

    In Schur's basis, each coordinate is a first-order filter of its pushes and the later ones.
    """
    if len(A) == 0:
        return cp.zeros((len(pushes) + 1, 0), pushes.dtype)
    # Short steps leave A near the identity, so it is the change that must keep its digits.
    balanced, scales = _balanced(A - numpy.eye(len(A)), 1 / (len(pushes) + 1))
    triangle, basis = _linalg().schur(balanced, "complex")
    driven = cp.concatenate([precise(first)[None], pushes])
    rows = precise(basis.conj().T / scales.T) @ driven.T
    for i in reversed(range(len(A))):
        rows[i, 1:] += precise(triangle[i] * (numpy.arange(len(A)) > i)) @ rows[:, :-1]
        rows[i] = lfilter([1.0], [1, -1 - triangle[i, i]], rows[i])
    states = (precise(scales * basis) @ rows).T
    states[0] = driven[0]
    return states if numpy.iscomplexobj(A) or driven.dtype.kind == "c" else states.real.copy()


def _start(given: Any, model: Any) -> Any:
    return numpy.zeros(len(model.A)) + numpy.ravel(0 if given is None else downloaded(given))


def _inputs(given: Any, model: Any) -> Array:
    inputs = cp.atleast_1d(precise(given))
    inputs = inputs[:, None] if inputs.ndim == 1 else inputs
    if inputs.shape[1:] != model.B.shape[1:]:
        raise ValueError(f"the system has {model.B.shape[1]} inputs, not {inputs.shape[1:]}")
    return inputs


def _outputs(model: Any, states: Array, inputs: Array) -> Array:
    return states @ precise(model.C.T) + inputs @ precise(model.D.T)


def lsim(system: Any, U: Any, T: Any, X0: Any = None, interp: bool = True) -> tuple[Array, ...]:
    """Return the times, outputs and states for inputs at evenly spaced times, linear between."""
    model, T = _on_host(system, False).to_ss(), cp.atleast_1d(T)
    if T.ndim != 1:
        raise ValueError("T must be a rank-1 array.")
    (n, m), begin = model.B.shape, float(T[0])
    if begin < 0:
        raise ValueError("Initial time must be nonnegative")
    is_free = U is None or (isinstance(U, int | float) and U == 0)
    inputs = _inputs(cp.zeros((len(T), m)) if is_free else U, model)
    if len(inputs) != len(T):
        raise ValueError("U must have the same number of rows as elements in T.")
    interval = float(T[1]) - begin if len(T) > 1 else 0.0
    if not cp.allclose(cp.diff(T), interval):
        raise ValueError("Time steps are not equally spaced.")
    # The input and its rise over an interval are states too.
    whole = numpy.zeros((n + 2 * m, n + 2 * m), numpy.result_type(model.A, model.B, 0.0))
    whole[:n, : n + m] = numpy.hstack([model.A, model.B]) * interval
    whole[n : n + m, n + m :] = numpy.eye(m) * bool(interp)
    advance, of_level, of_rise = numpy.hsplit(_exponential(whole)[:n], [n, n + m])
    pushes = inputs[:-1] @ precise(of_level.T) + cp.diff(inputs, axis=0) @ precise(of_rise.T)
    states = _states(advance, _exponential(model.A * begin) @ _start(X0, model), pushes)
    return T, _outputs(model, states, inputs).squeeze(), states.squeeze()


def _times(model: Any, T: Any, N: int | None) -> Array:
    """By default, they span seven of the longest time constant."""
    if T is not None:
        return cp.asarray(T)
    rates = abs(numpy.linalg.eigvals(model.A).real)
    return cp.linspace(0, 7 / (min(rates, default=0) or 1), N or 100)


def impulse(system: Any, X0: Any = None, T: Any = None, N: Any = None) -> tuple[Array, ...]:
    """Return times, and the response to an impulse."""
    model = _on_host(system, False).to_ss()
    start = model.B + numpy.reshape(_start(X0, model), (-1, 1))
    return lsim(model, None, _times(model, T, N), start)[:2]


def step(system: Any, X0: Any = None, T: Any = None, N: Any = None) -> tuple[Array, ...]:
    """Return times, and the response to a step."""
    model = _on_host(system, False).to_ss()
    times = _times(model, T, N)
    return lsim(model, cp.ones(times.shape), times, X0)[:2]


def dlsim(system: Any, u: Any, t: Any = None, x0: Any = None) -> tuple[Array, ...]:
    """Return times and outputs; for a system that is given by its matrices, its states too."""
    given = _on_host(system, True)
    model = given.to_ss()
    inputs = _inputs(u, model)
    times = ramp(len(inputs)) * model.dt
    if t is not None:
        t, end = precise(t), float(t[-1])
        times = cp.linspace(0, end, math.floor(end / model.dt) + 1)
        inputs = make_interp_spline(t, inputs, 1)(times)
    states = _states(model.A, _start(x0, model), inputs[:-1] @ precise(model.B.T))
    return (times, _outputs(model, states, inputs), states)[: 2 + hasattr(given, "A")]


def _to_each_input(system: Any, x0: Any, t: Any, n: Any, is_step: bool) -> tuple[Array, Any]:
    model = _on_host(system, True).to_ss()
    t = ramp(n or 100) * model.dt if t is None else cp.asarray(t)
    is_on = (cp.arange(len(t)) == 0)[:, None] | is_step
    runs = [dlsim(model, is_on * precise(unit), t, x0) for unit in numpy.eye(model.inputs)]
    return runs[0][0], tuple(run[1] for run in runs)


def dimpulse(system: Any, x0: Any = None, t: Any = None, n: Any = None) -> tuple[Array, Any]:
    """Return times, and the response to an impulse at each input."""
    return _to_each_input(system, x0, t, n, is_step=False)


def dstep(system: Any, x0: Any = None, t: Any = None, n: Any = None) -> tuple[Array, Any]:
    """Return times, and the response to a step at each input."""
    return _to_each_input(system, x0, t, n, is_step=True)


def _single(system: Any, is_discrete: bool) -> Any:
    model = _on_host(system, is_discrete)
    if model.inputs != 1 or model.outputs != 1:
        raise ValueError("a frequency response needs a SISO (single input, single output) system")
    return model


def freqresp(system: Any, w: Any = None, n: int = 10000) -> tuple[Array, Array]:
    """Return angular frequencies, and the response at each."""
    model, grid = _single(system, False), n if w is None else w
    if hasattr(model, "num"):
        return freqs(model.num.ravel(), model.den, grid)
    model = model.to_zpk()
    return freqs_zpk(model.zeros, model.poles, model.gain, grid)


def dfreqresp(
    system: Any, w: Any = None, n: int = 10000, whole: bool = False
) -> tuple[Array, Array]:
    """Return frequencies in radians a sample, and the response at each."""
    model, grid = _single(system, True), n if w is None else w
    if hasattr(model, "gain"):
        return freqz_zpk(model.zeros, model.poles, model.gain, grid, whole)
    parts = model.to_tf().num.ravel(), model.to_tf().den
    b, a = (numpy.pad(each, (max(map(len, parts)) - len(each), 0)) for each in parts)
    return freqz(b, a, grid, whole)


def _in_decibels(w: Array, response: Array) -> tuple[Array, Array, Array]:
    return w, 20 * cp.log10(abs(response)), cp.degrees(cp.unwrap(cp.angle(response)))


def bode(system: Any, w: Any = None, n: int = 100) -> tuple[Array, Array, Array]:
    """Return angular frequencies, gains in decibels, and phases in degrees."""
    return _in_decibels(*freqresp(system, w, n))


def dbode(system: Any, w: Any = None, n: int = 100) -> tuple[Array, Array, Array]:
    """Return the same of a system in discrete time."""
    w, response = dfreqresp(system, w, n)
    return _in_decibels(w / _on_host(system, True).dt, response)


publish(globals())
