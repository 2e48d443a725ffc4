# Each field of schemas/ has the slot and type of the published format.
# RUN: %python %s %root/schemas

import re
import sys
from pathlib import Path

from read_mtl1 import BINARY_FIELDS, TABLES

text = "".join(path.read_text() for path in Path(sys.argv[1]).glob("*.fbs"))
text = re.sub(r"//.*|\s", "", text)

declared = {
    name: [tuple(field.split(":")) for field in body.split(";") if field]
    for name, body in re.findall(r"table(\w+)\{(.*?)\}", text)
}
published = {
    # A string is a vector of bytes on the wire; `read_mtl1` checks for its closing zero.
    name: [(field, "[uint8]" if field in BINARY_FIELDS else kind) for field, kind in table.items()]
    for name, table in TABLES.items()
}
assert declared == published, declared

for declaration in [
    "structThreadgroupSize{x:uint32;y:uint32;z:uint32;}",
    "enumBindingBits:uint64(bit_flags){IMMUTABLE=0,}",
    'file_identifier"MTL1";',
    "root_typeExecutableDef;",
]:
    assert declaration in text, declaration
