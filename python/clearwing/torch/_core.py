"""Loads the C extension, which lies with the other libraries, in this module's place."""

import sys

from clearwing import _library

sys.modules[__name__] = _library.load_extension(__name__, _library.part("torch"))
