"""Filter design. Each function is one call to SciPy on the host, whose arrays are then uploaded."""

from collections.abc import Callable
from typing import Any

from clearwing.array._common import named

from ._host import downloaded, scipy_signal, uploaded

_FUNCTIONS = """
    abcd_normalize band_stop_obj bessel besselap bilinear bilinear_zpk buttap butter buttord cheb1ap
    cheb1ord cheb2ap cheb2ord cheby1 cheby2 cont2discrete ellip ellipap ellipord findfreqs firls
    firwin firwin2 gammatone iircomb iirdesign iirfilter iirnotch iirpeak invres invresz
    kaiser_atten kaiser_beta kaiserord lfilter_zi lfiltic lp2bp lp2bp_zpk lp2bs lp2bs_zpk lp2hp
    lp2hp_zpk lp2lp lp2lp_zpk minimum_phase normalize remez residue residuez savgol_coeffs sos2tf
    sos2zpk sosfilt_zi ss2tf ss2zpk tf2sos tf2ss tf2zpk unique_roots zpk2sos zpk2ss zpk2tf
"""
__all__ = ["BadCoefficients", *_FUNCTIONS.split()]


class BadCoefficients(UserWarning):
    """A filter's coefficients are badly conditioned."""


def on_host(name: str) -> Callable[..., Any]:
    """Return SciPy's function of that name, for the device's arrays."""

    def function(*arguments: Any, **options: Any) -> Any:
        options = {key: downloaded(value) for key, value in options.items()}
        return uploaded(getattr(scipy_signal(), name)(*downloaded(arguments), **options))

    return named(function, name, f"Call `scipy.signal.{name}` on the host, and upload its arrays.")


globals().update({name: on_host(name) for name in _FUNCTIONS.split()})
