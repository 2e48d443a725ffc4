# Every vector op gives NumPy's result, and touches only the memory that it should.
#
# REQUIRES: numpy
# RUN: %python %s %t

import functools
import re
import sys
from pathlib import Path

import numpy as np
import runs

random = np.random.default_rng(0)
# Each case reads these, and may write %mem, a 4x6 matrix of its own that starts as -1.
DATA = random.permutation(24).reshape(4, 6).astype(np.float32) - 7
A, B = DATA[:2, :3], DATA[1:, 3:5]
ROW, INTS = DATA[0, :4], np.array([5, -3, 0x01020304, -2], np.int32)
MASK, MASK2 = np.array([1, 0, 1, 1], bool), np.array([[1, 0, 1], [0, 0, 1]], bool)
PAD = 99
# Far outside any buffer, so a lane that used it would fault.
FAR = 2**28

PRELUDE = f"""
$c0 = arith.constant 0 : index
$c1 = arith.constant 1 : index
$c2 = arith.constant 2 : index
$c3 = arith.constant 3 : index
$c4 = arith.constant 4 : index
$pad = arith.constant {PAD}.0 : f32
$pads = vector.broadcast $pad : f32 to vector<4xf32>
$n1 = arith.index_cast $one : i32 to index
$n2 = arith.addi $n1, $n1 : index
$n4 = arith.addi $n2, $n2 : index
$yes = arith.cmpi eq, $n1, $c1 : index
$no = arith.cmpi ne, $n1, $c1 : index
$mask = vector.from_elements $yes, $no, $yes, $yes : vector<4xi1>
$mask2 = vector.from_elements $yes, $no, $yes, $no, $no, $yes : vector<2x3xi1>
$a = vector.load $data[$c0, $c0] : memref<4x6xf32>, vector<2x3xf32>
$b = vector.load $data[$c1, $c3] : memref<4x6xf32>, vector<3x2xf32>
$row = vector.load $data[$c0, $c0] : memref<4x6xf32>, vector<4xf32>
$ints = vector.load $integers[$c0] : memref<4xi32>, vector<4xi32>
$offsets = arith.constant dense<[2, {FAR}, -1, 0]> : vector<4xi32>
"""
V4, I4, V23, V32 = "vector<4xf32>", "vector<4xi32>", "vector<2x3xf32>", "vector<3x2xf32>"
MATRIX, OPEN = "memref<4x6xf32>", "memref<?x?xf32>"
OWN = "memref<4x6xf32, strided<[6, 1], offset: ?>>"
values, stores = [], []


def value(text, expected, element="f32"):
    """`text` defines %r, a scalar or a vector of the shape of `expected`."""
    values.append((text, np.asarray(expected), element))


def store(text, where, expected):
    """`text` changes %mem, only `where`."""
    matrix = np.full((4, 6), -1, np.float32)
    matrix[where] = expected
    stores.append((text, matrix))


def elementwise():
    value(f"%r = arith.mulf $a, $a : {V23}", A * A)
    value(f"%r = math.absf $a : {V23}", abs(A))
    value(f"%r = vector.fma $row, $row, $pads : {V4}", ROW * ROW + PAD)
    value(f"%r = arith.cmpf olt, $row, $pads : {V4}", ROW < PAD, "i1")
    value(f"%r = arith.select $mask, $row, $pads : vector<4xi1>, {V4}", np.where(MASK, ROW, PAD))
    value(f"%r = arith.select $no, $row, $pads : {V4}", [PAD] * 4)
    value(f"%r = arith.trunci $ints : {I4} to vector<4xi8>", INTS.astype(np.int8), "i8")
    text = f"%low, %r = arith.mulsi_extended $ints, $ints : {I4}"
    value(text, INTS.astype(np.int64) ** 2 >> 32, "i32")
    text = "%k = arith.constant dense<[3.1, -2.1]> : vector<2xf64>\n"
    value(text + "%r = arith.truncf %k : vector<2xf64> to vector<2xf32>", [3, -2])
    value("%r = arith.constant dense_resource<pair> : vector<2xi16>", [258, -2], "i16")
    value("%r = vector.step : vector<5xindex>", range(5), "index")
    text = "%z = vector.broadcast $pad : f32 to vector<f32>\n%s = arith.addf %z, %z : vector<f32>\n"
    value(text + "%r = vector.extract %s[] : f32 from vector<f32>", 2 * PAD)
    text = "%p = ub.poison : vector<1xf32>\n"
    value(text + "%r = vector.insert $pad, %p[0] : f32 into vector<1xf32>", [PAD])
    value(f"%r = vector.bitcast $ints : {I4} to vector<16xi8>", INTS.view(np.int8), "i8")
    value(f"%r = vector.bitcast $ints : {I4} to vector<2xi64>", INTS.view(np.int64), "i64")
    value(f"%r = vector.bitcast $a : {V23} to vector<2x3xi32>", A.view(np.int32), "i32")
    value(f"%r = vector.bitcast $row : {V4} to vector<8xf16>", ROW.view(np.float16), "f16")
    value("%r = vector.bitcast $mask : vector<4xi1> to vector<1xi4>", [-3], "i4")
    text = "%t = vector.shuffle $ints, $ints [0, 1, 2] : vector<4xi32>, vector<4xi32>\n"
    number = int.from_bytes(INTS[:3].tobytes(), "little")
    text += "%r = vector.bitcast %t : vector<3xi32> to vector<2xi48>"
    value(text, [number % 2**48 - 2**48, number >> 48], "i48")


def arranging():
    value(f"%r = vector.broadcast $a : {V23} to vector<2x2x3xf32>", [A, A])
    column = f"%c = vector.shape_cast $row : {V4} to vector<4x1xf32>\n"
    text = column + "%r = vector.broadcast %c : vector<4x1xf32> to vector<4x2xf32>"
    value(text, np.stack([ROW, ROW], 1))
    value(f"%r = vector.shape_cast $a : {V23} to {V32}", A.reshape(3, 2))
    value(f"%r = vector.extract $a[1] : vector<3xf32> from {V23}", A[1])
    value(f"%r = vector.extract $a[$n1, $n2] : f32 from {V23}", A[1, 2])
    value(f"%r = vector.extract $b[$n2] : vector<2xf32> from {V32}", B[2])
    value(f"%r = vector.extract $b[1, $n1] : f32 from {V32}", B[1, 1])
    text = f"%r = vector.insert $pad, $a[$n1, 1] : f32 into {V23}"
    value(text, np.where([[0, 0, 0], [0, 1, 0]], PAD, A))
    text = f"%s = vector.extract $b[0] : vector<2xf32> from {V32}\n"
    value(text + f"%r = vector.insert %s, $b[$n2] : vector<2xf32> into {V32}", B[[0, 1, 0]])
    text = f"%e:4 = vector.to_elements $row : {V4}\n"
    value(text + "%r = vector.from_elements %e#3, %e#0 : vector<2xf32>", ROW[[3, 0]])
    value(f"%r = vector.shuffle $row, $pads [3, 5, 0] : {V4}, {V4}", [ROW[3], PAD, ROW[0]])
    value(f"%r = vector.shuffle $a, $a [1, 2] : {V23}, {V23}", A[::-1])
    text = f"%n = arith.negf $a : {V23}\n%r = vector.interleave $a, %n : {V23} -> vector<2x6xf32>"
    value(text, np.stack([A, -A], 2).reshape(2, 6))
    value(f"%r, %odd = vector.deinterleave $b : {V32} -> vector<3x1xf32>", B[:, :1])
    value(f"%even, %r = vector.deinterleave $row : {V4} -> vector<2xf32>", ROW[1::2])
    text = (
        "%r = vector.extract_strided_slice $a {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]}"
    )
    value(text + f" : {V23} to vector<2x2xf32>", A[:, 1:])
    text = "%r = vector.extract_strided_slice $b {offsets = [1], sizes = [2], strides = [1]}"
    value(text + f" : {V32} to vector<2x2xf32>", B[1:])
    text = "%s = vector.broadcast $pad : f32 to vector<2xf32>\n"
    text += "%r = vector.insert_strided_slice %s, $a {offsets = [1, 1], strides = [1]}"
    value(text + f" : vector<2xf32> into {V23}", np.where([[0, 0, 0], [0, 1, 1]], PAD, A))
    text = f"%all = vector.load $data[$c0, $c0] : {MATRIX}, vector<4x6xf32>\n"
    text += "%cube = vector.shape_cast %all : vector<4x6xf32> to vector<2x3x4xf32>\n"
    text += "%r = vector.transpose %cube, [2, 0, 1] : vector<2x3x4xf32> to vector<4x2x3xf32>"
    value(text, DATA.reshape(2, 3, 4).transpose(2, 0, 1))


def unsigned(reduce):
    return lambda x: reduce(x.view(np.uint32)).astype(np.int32)


def combining():
    floats = {"add": np.sum, "mul": np.prod, "minnumf": np.min, "maxnumf": np.max}
    floats |= {"minimumf": np.min, "maximumf": np.max}
    integers = {"add": np.sum, "mul": functools.partial(np.prod, dtype=np.int32)}
    integers |= {"minsi": np.min, "maxsi": np.max, "minui": unsigned(np.min)}
    integers |= {"maxui": unsigned(np.max), "and": np.bitwise_and.reduce}
    integers |= {"or": np.bitwise_or.reduce, "xor": np.bitwise_xor.reduce}
    # Each masked op follows its unmasked twin, with which it must not be merged.
    for kinds, name, lanes, ty in [(floats, "$row", ROW, "f32"), (integers, "$ints", INTS, "i32")]:
        for kind, reduce in kinds.items():
            op = f"vector.reduction <{kind}>, {name} : vector<4x{ty}> into {ty}"
            value(f"%r = {op}", reduce(lanes), ty)
            value(
                f"%r = vector.mask $mask {{ {op} }} : vector<4xi1> -> {ty}", reduce(lanes[MASK]), ty
            )
    value(f"%r = vector.reduction <add>, $row, $pad : {V4} into f32", ROW.sum() + PAD)

    def masked(op, result, mask="$mask2", ty="vector<2x3xi1>"):
        return f"%r = vector.mask {mask} {{ {op} }} : {ty} -> {result}"

    def pads(ty):
        return f"%acc = vector.broadcast $pad : f32 to {ty}\n"

    v2, v3, v22 = "vector<2xf32>", "vector<3xf32>", "vector<2x2xf32>"
    op = f"vector.multi_reduction <add>, $a, %acc [0] : {V23} to {v3}"
    value(f"{pads(v3)}%r = {op}", A.sum(0) + PAD)
    value(pads(v3) + masked(op, v3), (A * MASK2).sum(0) + PAD)
    value(f"%r = vector.multi_reduction <minimumf>, $a, $pad [0, 1] : {V23} to f32", A.min())

    def contract(maps, iterators, operands, types, kind="add"):
        axes = ", ".join("ijk"[: len(iterators)])
        maps = ", ".join(f"affine_map<({axes}) -> ({', '.join(map)})>" for map in maps)
        iterators = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in iterators)
        traits = f"indexing_maps = [{maps}], iterator_types = [{iterators}]"
        return f"vector.contract {{{traits}, kind = #vector.kind<{kind}>}} {operands} : {types}"

    matmul = ("ppr", "$a, $b, %acc", f"{V23}, {V32} into {v22}")
    value(f"{pads(v22)}%r = {contract(['ik', 'kj', 'ji'], *matmul)}", (A @ B).T + PAD)
    text = f"{pads(v22)}%r = {contract(['ik', 'kj', 'ij'], *matmul, 'minnumf')}"
    value(text, (A[:, :, None] * B).min(1).clip(max=PAD))
    op = contract(["ij", "ji", "i"], "pr", "$a, $b, %acc", f"{V23}, {V32} into {v2}")
    value(pads(v2) + masked(op, v2), (A * B.T * MASK2).sum(1) + PAD)
    op = contract(["i", "i", ""], "r", "%n, %n, $one", "vector<4xi8>, vector<4xi8> into i32")
    text = f"%n = arith.trunci $ints : {I4} to vector<4xi8>\n%r = {op}"
    value(text, (INTS.astype(np.int8).astype(int) ** 2).sum() + 1, "i32")
    op = contract(["i", "i", ""], "r", "%n, %n, $pad", "vector<4xf16>, vector<4xf16> into f32")
    value(f"%n = arith.truncf $row : {V4} to vector<4xf16>\n%r = {op}", ROW @ ROW + PAD)

    rows = f"%x = vector.extract $b[0] : {v2} from {V32}\n%y = vector.extract $a[1] : {v3} from {V23}\n"
    outer = np.outer(B[0], A[1])
    value(f"{rows}%r = vector.outerproduct %x, %y : {v2}, {v3}", outer)
    op = f"vector.outerproduct %x, %y, $a : {v2}, {v3}"
    value(f"{rows}%r = {op}", outer + A)
    value(rows + masked(op, V23), outer * MASK2 + A)
    value(f"%r = vector.outerproduct $row, $pad, $row : {V4}, f32", ROW * PAD + ROW)

    scan = "vector.scan <add>, $a, %acc {{inclusive = {}, reduction_dim = {}}} : " + V23 + ", {}"
    value(f"{pads(v3)}%r, %last = {scan.format('true', 0, v3)}", A.cumsum(0))
    value(f"{pads(v2)}%all, %r = {scan.format('true', 1, v2)}", A.sum(1))
    value(f"{pads(v2)}%r, %last = {scan.format('false', 1, v2)}", A.cumsum(1) - A + PAD)


def masks():
    text = f"%r = vector.mask $mask, $pads {{ vector.yield $row : {V4} }} : vector<4xi1> -> {V4}"
    value(text, np.where(MASK, ROW, PAD))
    value("%r = vector.constant_mask [1, 2] : vector<2x3xi1>", [[1, 1, 0], [0, 0, 0]], "i1")
    value("%r = vector.create_mask $n4, $n1 : vector<2x3xi1>", [[1, 0, 0], [1, 0, 0]], "i1")
    value(
        "%n = arith.subi $c0, $n1 : index\n%r = vector.create_mask %n : vector<2xi1>", [0, 0], "i1"
    )
    text = "%m = vector.create_mask $n1 : vector<i1>\n"
    value(text + "%r = vector.extract %m[] : i1 from vector<i1>", 1, "i1")


def control_flow():
    text = f"""%r, %swapped = scf.for %i = $c0 to $n4 step $c1
            iter_args(%x = $row, %y = $pads) -> ({V4}, {V4}) {{
          %sum = arith.addf %x, %y : {V4}
          scf.yield %sum, %x : {V4}, {V4}
        }}"""
    value(text, 5 * ROW + 3 * PAD)
    text = f"%r = scf.if $no -> {V4} {{ scf.yield $pads : {V4} }} else {{ scf.yield $row : {V4} }}"
    value(text, ROW)
    text = f"""%n, %r = scf.while (%x = $row, %i = $c0) : ({V4}, index) -> (index, {V4}) {{
          %more = arith.cmpi slt, %i, $n2 : index
          scf.condition(%more) %i, %x : index, {V4}
        }} do {{
        ^body(%j: index, %y: {V4}):
          %twice = arith.addf %y, %y : {V4}
          %next = arith.addi %j, $c1 : index
          scf.yield %twice, %next : {V4}, index
        }}"""
    value(text, 4 * ROW)
    text = f"""%r = scf.index_switch $n2 -> {V4}
        case 1 {{ scf.yield $pads : {V4} }}
        case 2 {{ scf.yield $row : {V4} }}
        default {{ scf.yield $pads : {V4} }}"""
    value(text, ROW)


def loads():
    masked = f"$mask, $pads : {MATRIX}, vector<4xi1>, {V4} into {V4}"
    value(f"%r = vector.maskedload $data[$c1, $n2], {masked}", np.where(MASK, DATA[1, 2:], PAD))
    value(f"%r = vector.expandload $data[$c1, $n2], {masked}", np.insert(DATA[1, 2:5], 1, PAD))
    gather = f"vector.gather $data[$c2, $n1][$offsets], MASK, $pads : {MATRIX}, {I4}, vector<4xi1>"
    gather += f", {V4} into {V4}"
    value(f"%r = {gather.replace('MASK', '$mask')}", [DATA[2, 3], PAD, DATA[2, 0], DATA[2, 1]])
    text = "%all = vector.constant_mask [4] : vector<4xi1>\n"
    text += f"%r = vector.mask $mask {{ {gather.replace('MASK', '%all')} }} : vector<4xi1> -> {V4}"
    value(text, [DATA[2, 3], PAD, DATA[2, 0], DATA[2, 1]])

    padded = np.pad(DATA, (0, 4), constant_values=PAD)
    swap = "{permutation_map = affine_map<(i, j) -> (j, i)>}"
    for source, ty in [("$data", MATRIX), ("$open", OPEN)]:
        read = f"%r = vector.transfer_read {source}"
        value(f"{read}[$c3, $n4], $pad : {ty}, {V23}", padded[3:5, 4:7])
        value(
            f"{read}[$n2, $c4], $pad, $mask2 {swap} : {ty}, {V32}",
            np.where(MASK2, padded[2:4, 4:7], PAD).T,
        )
    read = "vector.transfer_read $open[$n1, $n2], $pad"
    spread = "{permutation_map = affine_map<(i, j) -> (i, 0)>, in_bounds = [false, true]}"
    value(f"%r = {read} {spread} : {OPEN}, vector<4x2xf32>", padded[1:5, [2, 2]])
    text = f"%r = vector.mask $mask {{ {read} : {OPEN}, {V4} }} : vector<4xi1> -> {V4}"
    value(text, np.where(MASK, DATA[1, 2:], PAD))
    text = f"%z = {read} : {OPEN}, vector<f32>\n%r = vector.extract %z[] : f32 from vector<f32>"
    value(text, DATA[1, 2])
    text = f"%far = arith.constant {FAR} : index\n"
    value(text + f"%r = vector.transfer_read $open[$c0, %far], $pad : {OPEN}, {V4}", [PAD] * 4)

    text = f"%rows = vector.type_cast $data : {MATRIX} to memref<4xvector<6xf32>>\n"
    value(text + "%r = memref.load %rows[$n2] : memref<4xvector<6xf32>>", DATA[2])
    cells = f"memref<2x{V4}>"
    text = f"""%cells = memref.alloca() : {cells}
        memref.store $pads, %cells[$c0] : {cells}
        vector.store $row, %cells[$n1] : {cells}, {V4}
        """
    value(text + f"%r = memref.load %cells[$n1] : {cells}", ROW)
    value(
        text + f"%r = vector.transfer_read %cells[$n1], $pads : {cells}, vector<2x4xf32>",
        [ROW, [PAD] * 4],
    )


def writes():
    types = f"{OWN}, vector<4xi1>, {V4}"
    store(f"vector.store $a, %mem[$n1, $c2] : {OWN}, {V23}", np.s_[1:3, 2:5], A)
    store(f"vector.maskedstore %mem[$c1, $n1], $mask, $row : {types}", (1, [1, 3, 4]), ROW[MASK])
    store(f"vector.compressstore %mem[$c1, $n1], $mask, $row : {types}", (1, [1, 2, 3]), ROW[MASK])
    text = f"vector.scatter %mem[$c2, $n1][$offsets], $mask, $row : {OWN}, {I4}, vector<4xi1>, {V4}"
    store(text, (2, [3, 0, 1]), ROW[MASK])
    store(f"vector.transfer_write $a, %mem[$c3, $n4] : {V23}, {OWN}", np.s_[3, 4:], A[0, :2])
    swap = "{permutation_map = affine_map<(i, j) -> (j, i)>}"
    text = f"vector.transfer_write $b, %mem[$c1, $n1], $mask2 {swap} : {V32}, {OWN}"
    store(text, np.s_[1:3, 1:4], np.where(MASK2, B.T, -1))
    text = f"vector.mask $mask {{ vector.transfer_write $row, %mem[$c0, $c3] : {V4}, {OWN} }}"
    store(text + " : vector<4xi1>", (0, [3, 5]), ROW[[0, 2]])


def save(expected, element, start, out):
    """Ops that store each lane of %r, as an i64 (the bits of an f16), from `start` on."""
    lines = []
    if expected.ndim:
        shape = "".join(f"{size}x" for size in expected.shape)
        lines.append(f"%l:{expected.size} = vector.to_elements %r : vector<{shape}{element}>")
    casts = {
        "f32": ["fptosi"],
        "f16": ["bitcast", "extsi"],
        "i1": ["extui"],
        "index": ["index_cast"],
    }
    for lane in range(expected.size):
        name, ty = f"%l#{lane}" if expected.ndim else "%r", element
        for cast in casts.get(element, ["extsi"] * (element != "i64")):
            to = "i16" if cast == "bitcast" else "i64"
            lines.append(f"%{cast}{lane} = arith.{cast} {name} : {ty} to {to}")
            name, ty = f"%{cast}{lane}", to
        lines.append(f"%at{lane} = arith.constant {start + lane} : index")
        lines.append(f"memref.store {name}, $out[%at{lane}] : {out}")
    return "\n".join(lines)


def main():
    for group in [elementwise, arranging, combining, masks, control_flow, loads, writes]:
        group()
    starts = np.cumsum([0] + [expected.size for _, expected, _ in values])
    out, memory = f"memref<{starts[-1]}xi64>", f"memref<{len(stores) + 1}x4x6xf32>"
    parts = [
        f"{text}\n{save(expected, element, start, out)}"
        for (text, expected, element), start in zip(values, starts, strict=False)
    ]
    for number, (text, _) in enumerate(stores):
        view = f"memref.subview $memory[%own, 0, 0] [1, 4, 6] [1, 1, 1] : {memory} to {OWN}"
        parts.append(f"%own = arith.constant {number} : index\n%mem = {view}\n{text}")
    body = "\n".join(re.sub("%", f"%p{number}_", part) for number, part in enumerate(parts))
    source = f"""module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
gpu.func @ops($data: {MATRIX}, $open: {OPEN}, $integers: memref<4xi32>, $out: {out},
    $memory: {memory}, $one: i32) kernel attributes {{known_block_size = array<i32: 1, 1, 1>}} {{
{PRELUDE}{body}
gpu.return
}} }} }}
{{-# dialect_resources: {{builtin: {{pair: "0x020000000201FEFF"}}}} #-}}
"""
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ops.mlir").write_text(source.replace("$", "%"))
    inputs = [DATA, DATA, INTS, f"{starts[-1]}xi64=-77", f"{len(stores) + 1}x4x6xf32=-1", "i32=1"]
    files = runs.from_source(folder / "ops.mlir")
    for _, (found, matrices) in runs.run(files, inputs, "--threadgroups=1", after=[3, 4]):
        results = np.split(found, starts[1:-1])
        for (text, expected, element), got in zip(values, results, strict=True):
            expected = expected.view(np.int16) if element == "f16" else expected
            np.testing.assert_array_equal(got.reshape(expected.shape), expected, text)
        untouched = ("a store past the last matrix", -1)
        for (text, expected), got in zip([*stores, untouched], matrices, strict=True):
            np.testing.assert_array_equal(got, expected, text)


main()
