"""Runs the suite that the first argument names, or else ONNX's."""

import importlib
import sys

SUITES = {
    "onnx": ".onnx_suite",
    "piglit": ".piglit.suite",
    "platform": ".piglit.platform",
    "pyopencl": ".pyopencl_suite",
    "clblast": ".clblast_suite",
    "darktable": ".darktable.suite",
}

if __name__ == "__main__":
    arguments = sys.argv[1:]
    name = arguments.pop(0) if arguments and arguments[0] in SUITES else "onnx"
    # Only now, because each suite needs packages of its own.
    sys.exit(importlib.import_module(SUITES[name], __package__).main(arguments))
