"""A small raw picture, and the history of edits that darktable applies to it."""

import struct
from pathlib import Path

import numpy as np

WIDTH, HEIGHT = 192, 128
# TIFF's types: their numbers, and the codes of their parts.
BYTE, TEXT, SHORT, LONG, RATIO, SIGNED_RATIO = (
    (1, "B"), (2, "B"), (3, "H"), (4, "I"), (5, "II"), (10, "ii")
)  # fmt: skip
# From CIE XYZ to the camera's colors, which are those of sRGB, in ten-thousandths.
TO_CAMERA = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]

# Each module with the version of its parameters, and those. darktable adds the ones that every raw
# picture needs. Its kernels and its code for the processor disagree on any platform in `sharpen` and the
# default demosaicing, near the edges, and in the blues of the presets for old edits. So those are off.
EDITS = [
    ("demosaic", 4, struct.pack("<ifiiif", 0, 0, 0, 0, 1, 0.2)),
    ("exposure", 6, struct.pack("<iffffi", 0, 0.002, 0.4, 50, -4, 0)),
    ("graduatednd", 1, struct.pack("<6f", 0.8, 20, 15, 50, 0.1, 0.3)),
    ("bilat", 3, struct.pack("<i4f", 1, 0.5, 0.5, 0.25, 0.5)),
    ("colorcontrast", 2, struct.pack("<4fi", 1.2, 0, 1.1, 0, 1)),
    ("colorcorrection", 1, struct.pack("<5f", 3, 5, -2, -6, 0.95)),
    ("colisa", 1, struct.pack("<3f", 0.1, 0.05, 0.1)),
    ("velvia", 2, struct.pack("<2f", 25, 1)),
    ("vibrance", 2, struct.pack("<f", 30)),
    ("splittoning", 1, struct.pack("<6f", 0.6, 0.3, 0.1, 0.3, 0.5, 40)),
]


def mosaic() -> bytes:
    """Gradients, rings and patches with some noise, behind a Bayer filter."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    channel = y % 2 + x % 2
    light = 0.2 + 0.15 * np.sin(x / (17 + 9 * channel) + y / (31 - 7 * channel))
    light *= 1 + 0.4 * np.cos(np.hypot(x - 70, y - 60) / 3) * (x < 120)
    light *= np.where((x // 24 + y // 24) % 3 == channel, 1.3, 0.8)
    light += np.random.default_rng(0).normal(0, 0.002, light.shape)
    return bytes((light.clip(0, 1) * 65535).astype("<u2").tobytes())


def write_raw(path: Path) -> None:
    """As a DNG file: the header, the mosaic, the long values of the tags, and the tags."""
    body = mosaic()
    tags = {
        254: (LONG, [0]),
        256: (LONG, [WIDTH]),
        257: (LONG, [HEIGHT]),
        258: (SHORT, [16]),  # bits of a sample
        259: (SHORT, [1]),  # no compression
        262: (SHORT, [32803]),  # a mosaic
        271: (TEXT, list(b"mtlc\0")),
        272: (TEXT, list(b"test\0")),
        273: (LONG, [8]),  # where the one strip starts
        274: (SHORT, [6]),  # turned by a quarter
        277: (SHORT, [1]),  # samples of a pixel
        278: (LONG, [HEIGHT]),
        279: (LONG, [len(body)]),
        33421: (SHORT, [2, 2]),  # the filter's size and its colors
        33422: (BYTE, [0, 1, 1, 2]),
        50706: (BYTE, [1, 4, 0, 0]),  # the version of DNG
        50708: (TEXT, list(b"mtlc test\0")),
        50717: (LONG, [65535]),  # white
        50721: (SIGNED_RATIO, [part for entry in TO_CAMERA for part in [entry, 10000]]),
        50728: (RATIO, [9, 10, 1, 1, 8, 10]),  # neutral
        50778: (SHORT, [21]),  # daylight
    }
    entries = b""
    for tag, ((kind, codes), parts) in tags.items():
        value = struct.pack(f"<{len(parts)}{codes[0]}", *parts)
        if len(value) > 4:
            value, body = struct.pack("<I", 8 + len(body)), body + value + bytes(len(value) % 2)
        entries += struct.pack("<HHI4s", tag, kind, len(parts) // len(codes), value)
    header = struct.pack("<2sHI", b"II", 42, 8 + len(body))
    path.write_bytes(header + body + struct.pack("<H", len(tags)) + entries + bytes(4))


def write_history(path: Path) -> None:
    items = "".join(
        f'<rdf:li darktable:num="{number}" darktable:operation="{name}" darktable:enabled="1" '
        f'darktable:modversion="{version}" darktable:params="{parameters.hex()}" '
        'darktable:multi_name="" darktable:multi_priority="0"/>\n'
        for number, (name, version, parameters) in enumerate(EDITS)
    )
    path.write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">\n'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\n'
        '<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" '
        'darktable:xmp_version="5" darktable:auto_presets_applied="1" '
        f'darktable:history_end="{len(EDITS)}" darktable:iop_order_version="2">\n'
        f"<darktable:history><rdf:Seq>\n{items}</rdf:Seq></darktable:history>\n"
        "</rdf:Description></rdf:RDF></x:xmpmeta>\n"
    )
