"""Reading piglit's program tests: a source, its build options, and launches with expected values."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from .values import Values

Section = dict[str, list[str]]

FOLDERS = {"tests/cl/program": "", "generated_tests/cl": "generated/"}


@dataclass(frozen=True)
class Launch:
    """One `[test]` section."""

    name: str
    kernel: str
    global_size: list[int]
    local_size: list[int] | None
    global_offset: list[int] | None
    # By the position of the parameter.
    inputs: dict[int, Values]
    outputs: dict[int, Values]


@dataclass(frozen=True)
class Program:
    """One file. If it has no launches, it only has to build, or to fail to."""

    name: str
    source: Path
    config: Section
    sections: list[Section]

    def setting(self, key: str, section: Section | None = None) -> str:
        return (self.config | (section or {})).get(key, [""])[-1]

    @property
    def options(self) -> list[str]:
        return shlex.split(self.setting("build_options"))

    @property
    def test_names(self) -> list[str]:
        names = [f"{self.name}: {section.get('name', [''])[-1]}" for section in self.sections]
        return names or [self.name]

    def needs(self) -> str | None:
        """What the file needs that is no part of OpenCL C 1.2 without double and images."""
        if "cl_khr_fp64" in self.setting("require_device_extensions"):
            return "double"
        if self.setting("need_image_support") == "true":
            return "images"
        if self.setting("device_regex"):
            return "one vendor's device"
        if int(self.setting("clc_version_min") or 10) > 12:
            return "OpenCL C 2.0"
        if int(self.setting("clc_version_max") or 12) < 12:
            return "OpenCL C 1.0"
        return None

    def launches(self) -> list[Launch]:
        return list(map(self._launch, self.test_names, self.sections))

    def _launch(self, name: str, section: Section) -> Launch:
        dimensions = int(self.setting("dimensions", section) or 1)

        def sizes(key: str) -> list[int] | None:
            words = self.setting(key, section).split()[:dimensions]
            return None if words in [[], ["NULL"]] else [int(word) for word in words]

        def arguments(key: str) -> dict[int, Values]:
            pairs = (line.split(maxsplit=1) for line in section.get(key, []))
            return {int(position): Values.parse(text) for position, text in pairs}

        return Launch(
            name,
            self.setting("kernel_name", section),
            sizes("global_size") or [1],
            sizes("local_size"),
            sizes("global_offset"),
            arguments("arg_in"),
            arguments("arg_out"),
        )


def collect(root: Path) -> dict[str, Path]:
    """The files under piglit's top folder, by name."""
    return {
        prefix + re.sub(r"(-1\.\d\.generated)?\.\w+$", "", str(path.relative_to(root / top))): path
        for top, prefix in FOLDERS.items()
        for path in sorted((root / top).rglob("*"))
        if path.suffix in [".cl", ".program_test"]
    }


def read(name: str, path: Path) -> Program:
    text = path.read_text(errors="replace")
    if path.suffix == ".cl":
        text = text.partition("/*!")[2].partition("!*/")[0]
    sections: list[Section] = []
    for line in re.sub(r"\\[ \t]*\n", " ", re.sub(r"#.*", "", text)).splitlines():
        key, colon, value = line.partition(":")
        if line.strip() in ["[config]", "[test]"]:
            sections.append({})
        elif colon:
            sections[-1].setdefault(key.strip(), []).append(value.strip())
    config, *tests = sections
    source = path.parent / config.get("program_source_file", [path.name])[-1]
    return Program(name, source, config, tests)
