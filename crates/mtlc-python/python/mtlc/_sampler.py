"""The arguments for samplers."""

import enum


class Sampler(enum.IntEnum):
    """How a kernel reads an image. Join a filter and a mode of addressing with `|`.

    `NORMALIZED` makes coordinates in OpenCL C go from 0 to 1, as those of a shader always do.
    """

    NEAREST = 0x10
    LINEAR = 0x20
    EDGE = 2
    BORDER = 4
    # Only normalized coordinates can repeat.
    REPEAT = 7
    MIRRORED = 9
    NORMALIZED = 1
