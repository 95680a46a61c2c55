"""Whether `eddyline detect --state` survives kills, lasts, and is cheap."""

import sys

DETECT = [sys.executable, "-m", "eddyline", "detect"]
