"""Filter design. Each function is one call to SciPy on the host, whose arrays are then uploaded."""

from collections.abc import Callable
from typing import Any

import numpy

from clearwing.array._common import named

from ._host import downloaded, scipy_signal, uploaded

_FUNCTIONS = """
    abcd_normalize band_stop_obj bessel besselap bilinear bilinear_zpk buttap butter buttord cheb1ap
    cheb1ord cheb2ap cheb2ord cheby1 cheby2 ellip ellipap ellipord findfreqs firls
    firwin firwin2 gammatone iircomb iirdesign iirfilter iirnotch iirpeak invres invresz
    kaiser_atten kaiser_beta kaiserord lp2bp lp2bp_zpk lp2bs lp2bs_zpk lp2hp
    lp2hp_zpk lp2lp lp2lp_zpk minimum_phase normalize remez residue residuez savgol_coeffs sos2tf
    sos2zpk ss2tf ss2zpk tf2sos tf2ss tf2zpk unique_roots zpk2sos zpk2ss zpk2tf
"""
__all__ = _FUNCTIONS.split()
# These give an order, and an array even of one frequency.
_ORDERS = ("buttord", "cheb1ord", "cheb2ord", "ellipord")
# What CuPy also takes by position, after so many arguments, and SciPy only by name.
_KEYWORDS = {
    "firls": (3, ("weight", "fs")),
    "firwin": (2, ("width", "window", "pass_zero", "scale", "fs")),
}


def _on_host(name: str) -> Callable[..., Any]:
    """Return SciPy's function of that name, for the device's arrays."""

    def function(*arguments: Any, **options: Any) -> Any:
        count, keywords = _KEYWORDS.get(name, (len(arguments), ()))
        if 0 < len(arguments) - count <= len(keywords):
            options = dict(zip(keywords, arguments[count:], strict=False), **options)
            arguments = arguments[:count]
        options = {key: downloaded(value) for key, value in options.items()}
        result = getattr(scipy_signal(), name)(*downloaded(arguments), **options)
        if name in _ORDERS:
            result = result[0], numpy.asarray(result[1])
        return uploaded(result)

    return named(function, name, f"Call `scipy.signal.{name}` on the host, and upload its arrays.")


globals().update({name: _on_host(name) for name in __all__})
