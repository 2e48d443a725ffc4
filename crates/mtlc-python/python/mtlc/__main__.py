"""`python -m mtlc` is the `mtlc` command, for environments whose programs are not on PATH."""

import os
import signal
import sys

from ._command import find

if __name__ == "__main__":
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(find(), [str(find()), *sys.argv[1:]])
