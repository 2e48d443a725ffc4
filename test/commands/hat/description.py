# RUN: mtlc compile %S/Inputs/functions.mlir %S/Inputs/kernels.cl %root/docs/examples/abi.mlir \
# RUN:   --threadgroup-size 4 --platform ios --min-os 17 -o /dev/null --emit hat-source=%t/k.hat
# RUN: %python %s %t/k.hat
"""A package has what HAT's schema requires and nothing that it lacks, with the right values."""

import sys
import tomllib
from pathlib import Path

hat = tomllib.loads(Path(sys.argv[1]).read_text(encoding="ascii"))


def has(table, required, optional=""):
    required, optional = set(required.split()), set(optional.split())
    assert required <= set(table) <= required | optional, table


has(hat, "description functions device_functions target dependencies compiled_with declaration")
has(hat["description"], "version license_url", "author auxiliary")
has(hat["target"]["required"], "os CPU")
has(hat["target"]["required"]["CPU"], "architecture extensions", "auxiliary")
has(hat["dependencies"], "link_target deploy_files dynamic", "auxiliary")
has(hat["compiled_with"], "compiler flags crt libraries")
for library in hat["dependencies"]["dynamic"] + hat["compiled_with"]["libraries"]:
    has(library, "name version target_file")
EXTENT = {"affine_array": "shape affine_map affine_offset", "runtime_array": "size"}
for key, function in [*hat["functions"].items(), *hat["device_functions"].items()]:
    optional = "launch_parameters dynamic_shared_mem_bytes provider runtime auxiliary"
    has(function, "name description calling_convention arguments return", optional)
    assert (function["name"], function["calling_convention"]) == (key, "cdecl")
    for each in [*function["arguments"], function["return"]]:
        common = "name description logical_type declared_type element_type usage "
        has(each, common + EXTENT.get(each["logical_type"], ""))
        assert each["logical_type"] in [*EXTENT, "element", "void"]
        assert each["usage"] in ["input", "output", "input_output"]
        assert each["declared_type"].rstrip("*") == each["element_type"]


def column(function, key):
    return [each.get(key) for each in function["arguments"]]


matmul = hat["functions"]["matmul"]
assert column(matmul, "shape") == [[5, 7], [7, 3], [5, 3]]
assert column(matmul, "affine_map") == [[7, 1], [3, 1], [3, 1]]
assert column(matmul, "usage") == ["input", "input", "output"]
[launched] = matmul["auxiliary"]["launches"]
assert min(hat["device_functions"][launched]["launch_parameters"]) > 0

sizes = list(filter(None, column(hat["functions"]["matmul_any"], "size")))
assert sizes == ["arg0_size0 * arg0_size1", "arg1_size0 * 3", "result0_size0 * 3"], sizes

saxpy = hat["functions"]["saxpy"]
assert column(saxpy, "name") == ["a", "x", "x_size0", "y", "y_size0", "n", "global_size"]
assert column(saxpy, "usage")[1:4] == ["input", "input", "input_output"]
assert saxpy["launch_parameters"] == [0, 0, 0, 4, 1, 1]

# The table of docs/reference/abi.md.
device = hat["device_functions"]["scale_rows_device"]["auxiliary"]
assert device["bindings"] == {"arg0": 0, "arg2": 1}
words = {
    "arg1": 0,
    "arg3": 1,
    "arg0_offset": 3,
    "arg0_size0": 4,
    "arg0_stride0": 5,
    "arg2_size0": 6,
}
assert device["constants"] == words

gpu = hat["target"]["required"]["CPU"]["auxiliary"]["GPU"]
assert (gpu["runtime"], gpu["platform"], gpu["min_os"]) == ("metal", "ios", "17.0"), gpu
