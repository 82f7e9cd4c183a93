"""`python -m clearwing`, the same as the `clearwing` command."""

import sys

from clearwing._command import main

sys.exit(main())
