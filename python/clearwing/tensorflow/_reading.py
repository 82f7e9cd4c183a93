"""Reading tensors: a read that fails, one that is interrupted, and one in a forked process."""

from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context

from clearwing import _library, _system
from clearwing.tensorflow import _fetching, _plugin, _tensorflow
from clearwing.tensorflow._patching import Original, comfort, wrap
from clearwing.tensorflow._plugin import DEVICE_TYPE
from clearwing.tensorflow._tensorflow import EagerTensor


@comfort("`np.asarray` may not report that work has failed")
def _raise_what_numpy_swallows() -> None:
    """NumPy first asks a tensor for its buffer, ignores any error, and calls this method. A second
    read could succeed, with a variable as it was before the work that failed.
    """

    @wrap(EagerTensor, "__array__")
    def _array(original: Original, self: Any, *arguments: Any, **named: Any) -> Any:
        code = _plugin.library.cw_tensorflow_take_failure()
        # Strings have no buffer, so for them the failure is an earlier read's.
        if self.dtype != tf.string:
            _plugin.raise_failure(code)
        if failure := vars(self).pop(_fetching.FAILURE, None):
            raise failure
        return original(self, *arguments, **named)


@comfort("Ctrl-C waits for a read to end")
def _let_ctrl_c_interrupt_reads() -> None:
    """Ctrl-C fails the copy, which loses nothing. If its handler returns, the read goes on."""

    @wrap(EagerTensor, "_numpy")
    def _(original: Original, self: Any) -> Any:
        while True:
            try:
                return _library.briefly(original, self)
            except tf.errors.OpError as error:
                if "device was interrupted" not in error.message:
                    _plugin.library.cw_tensorflow_take_failure()  # which is being raised
                    raise


@comfort("this forked process hangs if it uses the device")
def _refuse_work_after_a_fork() -> None:
    """In a forked child, a copy to or from the device would wait for threads that are gone."""
    from tensorflow.python import pywrap_tfe
    from tensorflow.python.framework import constant_op

    def run(original: Original, *arguments: Any, **named: Any) -> Any:
        if "CPU" not in context.context().device_name:
            _library.devices()  # raises
        return original(*arguments, **named)

    def read(original: Original, self: Any) -> Any:
        if DEVICE_TYPE in self.device:
            _library.devices()
        return original(self)

    wrap(pywrap_tfe, "TFE_Py_FastPathExecute")(run)
    wrap(pywrap_tfe, "TFE_Py_Execute")(run)
    wrap(constant_op, "convert_to_eager_tensor")(run)
    wrap(EagerTensor, "_numpy")(read)


def install() -> None:
    """Apply the patches."""
    _raise_what_numpy_swallows()
    if _tensorflow.VERSION < (2, 19):
        _fetching.install()
    else:
        _let_ctrl_c_interrupt_reads()
    _system.after_fork(lambda: _tensorflow.has_started() and _refuse_work_after_a_fork())
