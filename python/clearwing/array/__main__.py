"""`python -m clpy SCRIPT` runs a CuPy program, as `clearwing run SCRIPT` does."""

import os
import sys

from clearwing import _system

_system.become([sys.executable, "-m", "clearwing", "run", *sys.argv[1:]], os.environ)
