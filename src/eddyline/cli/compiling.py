"""A detector's first run on a machine, in which the kernels are compiled."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from eddyline.cli.terminal import announcing_compilation


@contextmanager
def compiling_on_two_cores() -> Iterator[None]:
    """Numba compiles on one core. So a second process fills the cache with the kernels of the
    detector's members, which this one needs last. Nothing depends on its success."""

    def start() -> None:
        command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
        other = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
        stack.callback(stack.enter_context(other).terminate)

    with ExitStack() as stack, announcing_compilation(meanwhile=start):
        yield


def _compile_members() -> None:
    import numpy as np

    from eddyline.detect.anchors import Anchors
    from eddyline.detect.profile import Profile
    from eddyline.detect.settings import Settings

    centres = np.random.default_rng(0).normal(size=(100, 10))
    Profile(Anchors(centres, np.ones(len(centres))), Settings())


if __name__ == "__main__":
    _compile_members()
