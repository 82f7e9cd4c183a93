"""Every use of a private Keras name."""


def install() -> None:
    """Apply the patches."""
