"""Linear systems as objects. Each holds SciPy's, since it has only a few coefficients."""

import copy
from collections.abc import Callable
from typing import Any

import numpy

from clearwing.array._common import publish

from . import _simulation
from ._host import downloaded, scipy_signal, uploaded


def _wrapped(result: Any) -> Any:
    if isinstance(result, scipy_signal().lti | scipy_signal().dlti):
        system: Any = object.__new__(_CLASSES[type(result).__name__])
        vars(system).update(_held=(held := copy.copy(result)), _lent={})
        vars(held).update({name: copy.copy(part) for name, part in vars(held).items()})
        return system
    return uploaded(result)


def _delegated(function: Any, *arguments: Any, **options: Any) -> Any:
    given = (getattr(each, "_on_host", downloaded(each)) for each in arguments)
    return _wrapped(function(*given, **{key: downloaded(each) for key, each in options.items()}))


def _operator(name: str) -> Callable[..., Any]:
    return lambda self, *others: _delegated(getattr(self._on_host, name), *others)


class _System:
    __array_ufunc__ = None

    def __new__(cls, *system: Any, **options: Any) -> Any:
        name = cls.__name__.removesuffix("Continuous").removesuffix("Discrete")
        return _delegated(getattr(scipy_signal(), name), *system, **options)

    @property
    def _on_host(self) -> Any:
        """SciPy's system, with whatever has been written to the arrays that were lent."""
        for name, lent in self._lent.items():
            own, now = getattr(self._held, name), lent.get()
            # A device without float64 has rounded the others.
            numpy.copyto(own, now, where=now != own.astype(now.dtype))
        return self._held

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"a linear system has no attribute {name!r}")
        if name in self._lent:
            return self._lent[name]
        member = getattr(self._on_host, name)
        if callable(member):
            return lambda *given, **options: _delegated(
                getattr(self._on_host, name), *given, **options
            )
        is_stored = isinstance(member, numpy.ndarray) and member is getattr(self._held, name)
        return self._lent.setdefault(name, uploaded(member)) if is_stored else uploaded(member)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._on_host, name, copy.deepcopy(downloaded(value)))
        self._lent.pop(name, None)

    def __repr__(self) -> str:
        return repr(self._on_host)

    def __reduce__(self) -> tuple[Any, ...]:
        return _wrapped, (self._on_host,)


class lti(_System):
    """A system in continuous time, from 2, 3 or 4 arrays: see its three forms."""

    impulse, step, output = _simulation.impulse, _simulation.step, _simulation.lsim
    freqresp, bode = _simulation.freqresp, _simulation.bode


class dlti(_System):
    """A system in discrete time, with the interval `dt`."""

    impulse, step, output = _simulation.dimpulse, _simulation.dstep, _simulation.dlsim
    freqresp, bode = _simulation.dfreqresp, _simulation.dbode


class TransferFunction(_System):
    """A system as the polynomials `num` and `den`."""


class ZerosPolesGain(_System):
    """A system as its `zeros`, `poles` and `gain`."""


class StateSpace(_System):
    """A system as the matrices `A`, `B`, `C` and `D`. Such systems can be added and multiplied."""


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "neg", "truediv"):
    setattr(StateSpace, f"__{_name}__", _operator(f"__{_name}__"))

_CLASSES: dict[str, type] = {
    form.__name__ + time: type(form.__name__ + time, (form, base), {"__module__": __name__})
    for form in (TransferFunction, ZerosPolesGain, StateSpace)
    for time, base in (("Continuous", lti), ("Discrete", dlti))
}


def cont2discrete(system: Any, dt: float, method: str = "zoh", alpha: Any = None) -> Any:
    """Return a system in discrete time, in the form that it was given in."""
    return _delegated(scipy_signal().cont2discrete, system, dt, method, alpha)


def place_poles(A: Any, B: Any, poles: Any, *arguments: Any, **options: Any) -> Any:
    """Return the `gain_matrix` K for which A - B K has those eigenvalues, as SciPy finds it."""
    found = _delegated(scipy_signal().place_poles, A, B, poles, *arguments, **options)
    vars(found).update({name: uploaded(value) for name, value in vars(found).items()})
    return found


publish(globals())
