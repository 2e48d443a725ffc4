"""Reads an MTL1 executable the way another program would, with none of mtlc's code or schemas.

read_mtl1.py FILE                 checks the loader's rules, and prints the executable as JSON
read_mtl1.py FILE --same-as JSON  also compares it with what flatc decoded
"""

import argparse
import json
import struct
import sys
from pathlib import Path
from typing import Any

# The format's published layout. A field's place in its table is its slot.
TABLES = {
    "ExecutableDef": {
        "pipelines": "[PipelineDef]",
        "libraries": "[LibraryDef]",
        "source_files": "[SourceFileDef]",
    },
    "PipelineDef": {
        "library_ordinal": "uint32",
        "entry_point": "string",
        "max_threads_per_threadgroup": "uint32",
        "threadgroup_size": "ThreadgroupSize",
        "threadgroup_size_aligned": "bool",
        "constant_count": "uint32",
        "binding_flags": "[BindingBits]",
        "debug_info": "ExportDef",
        "name": "string",
    },
    "LibraryDef": {"source": "MSLSourceDef", "metallib": "string", "metallibsym": "string"},
    "MSLSourceDef": {"version": "uint32", "code": "string"},
    "ExportDef": {
        "name": "string",
        "location": "FileLineLocDef",
        "stage_locations": "[StageLocationDef]",
    },
    "StageLocationDef": {"stage": "string", "location": "FileLineLocDef"},
    "FileLineLocDef": {"filename": "string", "line": "int32"},
    "SourceFileDef": {"path": "string", "content": "[uint8]"},
}
SCALARS = {"bool": "<?", "uint8": "<B", "int32": "<i", "uint32": "<I", "BindingBits": "<Q"}
# Strings that hold any bytes. Here they become lists of numbers.
BINARY_FIELDS = {"metallib", "metallibsym"}
MSL_3_0 = 196608


def require(condition: object, rule: str) -> None:
    if not condition:
        sys.exit(f"broken rule: {rule}")


def number(data: bytes, at: int, layout: str) -> int:
    require(at >= 0 and at % struct.calcsize(layout) == 0, "values are aligned")
    value: int = struct.unpack_from(layout, data, at)[0]
    return value


def read(data: bytes, at: int, kind: str, binary: bool = False) -> Any:
    """The value of type `kind` that a field or an element at `at` holds."""
    if kind in SCALARS:
        return number(data, at, SCALARS[kind])
    if kind == "ThreadgroupSize":
        return {axis: number(data, at + 4 * i, "<I") for i, axis in enumerate("xyz")}
    at += number(data, at, "<I")
    if kind in TABLES:
        return read_table(data, at, TABLES[kind])
    start, count = at + 4, number(data, at, "<I")
    if kind == "string":
        require(data[start + count] == 0, "a string ends in a zero")
        text = data[start : start + count]
        return list(text) if binary else text.decode()
    element = kind.strip("[]")
    stride = struct.calcsize(SCALARS.get(element, "<I"))
    return [read(data, start + i * stride, element) for i in range(count)]


def read_table(data: bytes, at: int, fields: dict[str, str]) -> dict[str, Any]:
    vtable = at - number(data, at, "<i")
    slots = number(data, vtable, "<H") // 2 - 2
    require(slots <= len(fields), "a table has no unknown fields")
    table = {}
    for slot, (name, kind) in enumerate(fields.items()):
        if slot < slots and (offset := number(data, vtable + 4 + 2 * slot, "<H")):
            table[name] = read(data, at + offset, kind, name in BINARY_FIELDS)
    return table


def check_loader_rules(executable: dict[str, Any], has_header: bool) -> None:
    libraries = executable["libraries"]
    for pipeline in executable["pipelines"]:
        require(len(pipeline.get("binding_flags", [])) <= 16, "at most 16 bindings")
        require(pipeline.get("constant_count", 0) <= 64, "at most 64 constants")
        require("threadgroup_size" in pipeline, "a threadgroup size")
        require(pipeline.get("entry_point"), "an entry point")
        require(pipeline["entry_point"].isascii(), "an ASCII entry point")
        require(pipeline.get("library_ordinal", 0) < len(libraries), "an ordinal in range")
    for library in libraries:
        require("source" in library or library.get("metallib"), "source or a metallib")
        if (source := library.get("source")) is not None:
            require(source.get("code") and source["code"].isascii(), "ASCII source")
            require(not has_header or source.get("version", 0) <= MSL_3_0, "MSL 3.0 at most")
    paths = [file["path"].encode() for file in executable.get("source_files", [])]
    require(paths == sorted(paths), "source files sorted by path")


def load(path: Path) -> dict[str, Any]:
    """The executable in a file, with or without the header."""
    data = path.read_bytes()
    if has_header := data.startswith(b"MTL1"):
        header, data = data[:64], data[64:]
        require(header == struct.pack("<4sIQ48x", b"MTL1", 0, len(data)), "a true header")
    require(data[4:8] == b"MTL1", "the file identifier")
    executable: dict[str, Any] = read(data, 0, "ExecutableDef")
    check_loader_rules(executable, has_header)
    return executable


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("--same-as", type=Path)
    args = parser.parse_args()
    executable = load(args.file)
    if args.same_as:
        decoded = json.loads(args.same_as.read_text())
        for pipeline in decoded["pipelines"]:
            flags = pipeline["binding_flags"]
            pipeline["binding_flags"] = [1 if flag == "IMMUTABLE" else flag for flag in flags]
        require(decoded == executable, "flatc reads the same values")
    for library in executable["libraries"]:
        for name in BINARY_FIELDS & library.keys():
            library[name] = bytes(library[name]).hex()
    for file in executable.get("source_files", []):
        file["content"] = bytes(file["content"]).decode(errors="backslashreplace")
    print(json.dumps(executable, indent=1))


if __name__ == "__main__":
    main()
