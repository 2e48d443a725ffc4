# If, Loop, Scan, local functions, sequences and optionals.
# REQUIRES: onnx
# RUN: %python %s %t

import numpy as np
from builds import enter_scratch_folder
from onnx_models import check, floats, mtlc, parse, refused

enter_scratch_folder()

# A condition from data, with results whose sizes differ; one from sizes; and one that is constant.
check(
    """(float[n, 3] x, bool c) => (float[?, 3] y, float[n, 3] z, float[n, 3] w)
    <int64[1] two = {2}, bool yes = {1}> {
        y = If(c) <then_branch = a () => (float[?, 3] r) { r = Concat<axis = 0>(x, x) },
                   else_branch = b () => (float[?, 3] r) { r = Neg(x) }>
        rows = Shape<end = 1>(y)
        is_long = Greater(rows, two)
        z = If(is_long) <then_branch = a () => (float[n, 3] r) { r = Abs(x) },
                         else_branch = b () => (float[n, 3] r) { r = Identity(x) }>
        w = If(yes) <then_branch = a () => (float[n, 3] r) { r = Add(x, z) },
                     else_branch = b () => (float[n, 3] r) { r = Sub(x, z) }>
    }""",
    [floats(2, 3), True],
    [floats(2, 3), False],
)

# PyTorch's `squeeze` of a dynamic axis has branches of different ranks.
check(
    """(float[2, n] x) => (float[2] y) <int64[1] one = {1}> {
        size = Shape<start = 1>(x)
        is_one = Equal(size, one)
        squeezed = If(is_one) <then_branch = a () => (float[] r) { r = Squeeze(x, one) },
                               else_branch = b () => (float[] r) { r = Identity(x) }>
        y = Neg(squeezed)
    }""",
    [floats(2, 1)],
)
assert "only `then_branch` was compiled" in mtlc("run", "0.mtl1", "--input=2x3xf32=0", status=1)

# One value keeps its sizes and one grows. The rounds end by their count, by data, or never start.
check(
    """(float[n] x, int64 most, bool starts, float limit) => (float[n] y, float[?] all, float[?, n] rows) {
        y, all, rows = Loop(most, starts, x, x) <body = b (int64 i, bool c, float[n] a, float[?] g)
                => (bool goes_on, float[n] a2, float[?] g2, float[n] row) {
            step = Cast<to = 1>(i)
            a2 = Add(a, step)
            g2 = Concat<axis = 0>(g, a2)
            row = Mul(a2, x)
            goes_on = Less(step, limit)
        }>
    }""",
    [floats(3), np.int64(4), True, np.float32(9)],
    [floats(2), np.int64(2**63 - 1), True, np.float32(2)],
)
check(
    """(float[2] x, int64 most) => (float[2] y, float[?, 2] rows) {
        y, rows = Loop(most, , x) <body = b (int64 i, bool c, float[2] a) => (bool d, float[2] a2, float[2] row) {
            d = Identity(c)
            row = Identity(a)
            a2 = Loop(i, , a) <body = b (int64 j, bool e, float[2] p) => (bool f, float[2] q) {
                f = Identity(e)
                q = Add(p, x)
            }>
        }>
    }""",
    [floats(2), np.int64(4)],
    [floats(2), np.int64(0)],
)

check(
    """(float[2] h, float[2, n] a, float[n, 2] b) => (float[2] last, float[2, n] rows) {
        last, rows = Scan(h, a, b) <num_scan_inputs = 2, scan_input_axes = [-1, 0],
                scan_input_directions = [0, 1], scan_output_axes = [1], scan_output_directions = [1],
                body = b (float[2] s, float[2] p, float[2] q) => (float[2] t, float[2] row) {
            scaled = Mul(s, p)
            t = Add(scaled, q)
            row = Neg(t)
        }>
    }""",
    [floats(2), floats(2, 5), floats(5, 2)],
)

# Attributes pass through two calls, and one has a default.
LOCAL = '<domain: "local", opset_import: ["": 21, "local": 1]>'
check(
    f"""(float[n] x) => (float[n] y, float[n] z) {{
        y = local.Twice<slope = 0.5>(x)
        z = local.Leak(y)
    }}
    {LOCAL} Leak <alpha: float = 0.25> (x) => (y) {{ y = LeakyRelu<alpha: float = @alpha>(x) }}
    {LOCAL} Twice <slope> (x) => (y) {{
        z = local.Leak<alpha: float = @slope>(x)
        y = local.Leak<alpha: float = @slope>(z)
    }}""",
    [floats(7)],
)
refused(
    f"(float[2] x) => (float[2] y) {{ y = local.F(x) }} {LOCAL} F (x) => (y) {{ y = local.F(x) }}",
    "nest over 64 deep",
)

SEQUENCES = """(float[n, 5] x) => (float[?, ?] y, int64 length, bool has) <int64 two = {2}, int64 last = {-1}> {
    parts = SplitToSequence<axis = 1>(x, two)
    fewer = SequenceErase(parts)
    more = Loop(ROUNDS, , fewer) <body = b (int64 i, bool c, seq(float[?, ?]) s) => (bool d, seq(float[?, ?]) t) {
        d = Identity(c)
        part = SequenceAt(parts, i)
        t = SequenceInsert(s, part, last)
    }>
    negated = SequenceMap(more) <body = b (float[?, ?] p) => (float[?, ?] q) { q = Neg(p) }>
    maybe = Optional(negated)
    has = OptionalHasElement(maybe)
    surely = OptionalGetElement(maybe)
    y = ConcatFromSequence<axis = 1>(surely)
    length = SequenceLength(surely)
}"""
check(SEQUENCES.replace("ROUNDS", "two"), [floats(3, 5)])
refused(
    SEQUENCES.replace("ROUNDS", "count").replace("parts = Split", "count = Size(x) parts = Split"),
    'node of "more" (Loop): a loop that carries a sequence',
    "--dim",
)

# Nodes out of order are sorted, and one that nothing needs may be unknown.
unsorted = "(float[2] x) => (float[2] y) { y = Neg(a) a = Abs(x) }"
check(unsorted, [floats(2)])
refused(unsorted.replace("Abs(x)", "Abs(y)"), "depends on its own result")
refused(unsorted.replace("Abs(x)", "Abs(z)"), 'no input, constant or node gives "z"')
refused(parse(unsorted, opset=99), "the model has opset 99")
