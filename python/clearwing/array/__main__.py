"""`python -m clpy SCRIPT` runs a CuPy program, as `clearwing run SCRIPT` does."""

import os
import sys

os.execv(sys.executable, [sys.executable, "-m", "clearwing", "run", *sys.argv[1:]])
