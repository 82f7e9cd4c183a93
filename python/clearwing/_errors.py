"""Exceptions that one package raises as it is imported, and another has to tell apart."""


class TensorFlowStartedError(RuntimeError):
    """TensorFlow has run an op, so its set of devices is fixed."""
