# Ops with more tensors, sizes or scalars than one dispatch can take.
#
# REQUIRES: numpy
# RUN: %python %s

import numpy as np
from tensor_runs import Sum, exact, floats, integers, run, tensor


def function(inputs, results, dynamic, body):
    parameters = ", ".join(f"%a{n}: {tensor(a, dynamic)}" for n, a in enumerate(inputs))
    types = ", ".join(tensor(result, dynamic) for result in results)
    values = ", ".join(f"%r#{n}" for n in range(len(results)))
    return f"func.func @f({parameters}) -> ({types}) {{\n{body}\nreturn {values} : {types}\n}}"


def generic(tensors, result_count, dynamic, lines, yielded):
    """A map over `tensors`, the first arguments, whose results are like the first of them."""
    loops = ", ".join(f"d{axis}" for axis in range(tensors[0].ndim))
    maps = ", ".join([f"affine_map<({loops}) -> ({loops})>"] * (len(tensors) + result_count))
    kinds = ", ".join(['"parallel"'] * tensors[0].ndim)
    names = ", ".join(f"%a{n}" for n in range(len(tensors)))
    types = ", ".join(tensor(a, dynamic) for a in tensors)
    outs = ", ".join([tensor(tensors[0], dynamic)] * result_count)
    arguments = [f"%x{n}: {tensor(a.flat[0])}" for n, a in enumerate(tensors)]
    arguments += [f"%out{n}: f32" for n in range(result_count)]
    body = "\n".join(lines)
    return f"""%r:{result_count} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
      ins({names} : {types}) outs({", ".join(["%a0"] * result_count)} : {outs}) {{
    ^bb0({", ".join(arguments)}):
      {body}
      linalg.yield {", ".join(yielded)} : {", ".join(["f32"] * result_count)}
    }} -> ({outs})"""


def weighted_sum(terms):
    """Lines that leave in `%s<n>` the sum of the first n terms, each times its position."""
    lines = ["%s0 = arith.constant 0.0 : f32"]
    for n, (name, kind) in enumerate(terms):
        conversion = {"f32": "arith.bitcast", "f16": "arith.extf", "i1": "arith.uitofp"}
        lines += [
            f"%f{n} = {conversion.get(kind, 'arith.sitofp')} {name} : {kind} to f32",
            f"%k{n} = arith.constant {n + 1}.0 : f32",
            f"%s{n + 1} = math.fma %f{n}, %k{n}, %s{n} : f32",
        ]
    return lines


def sums(values):
    terms = np.array([exact(value) * (n + 1) for n, value in enumerate(values)])
    return list(map(Sum, terms.cumsum(0), abs(terms).cumsum(0)))


for count, shape, dynamic, result_count in [
    (40, (3, 5), False, 1),
    (20, (7,), False, 20),
    (18, (3, 5), True, 2),
    (12, (2, 1, 3, 2, 2), True, 1),
]:
    inputs = [integers(*shape) if n % 3 == 1 else floats(*shape) for n in range(count)]
    lines = weighted_sum([(f"%x{n}", tensor(a.flat[0])) for n, a in enumerate(inputs)])
    yielded = [f"%s{count - n}" for n in range(result_count)]
    expected = sums(inputs)[::-1][:result_count]
    body = generic(inputs, result_count, dynamic, lines, yielded)
    run(function(inputs, [inputs[0]] * result_count, dynamic, body), inputs, expected)

# Scalar arguments of several types, and scalars that the host reads from tensors.
a = floats(6)
kinds = [np.float32, np.int64, np.float16, np.int8, np.bool_]
scalars = [kinds[n % 5](n % 7 - 3) for n in range(80)]
terms = [("%x0", "f32")] + [(f"%a{n + 1}", tensor(s)) for n, s in enumerate(scalars)]
body = generic([a], 1, False, weighted_sum(terms), [f"%s{len(terms)}"])
expected = sums([a] + [np.full(6, s) for s in scalars])[-1]
run(function([a, *scalars], [a], False, body), [a, *scalars], [expected])

positions = [3 * n - 50 for n in range(70)]
lines = [f"%i{n} = arith.index_cast %a{n + 1} : index to i32" for n in range(70)]
lines += weighted_sum([("%x0", "f32")] + [(f"%i{n}", "i32") for n in range(70)])
body = generic([a], 1, True, lines, ["%s71"])
expected = sums([a] + [np.full(6, position) for position in positions])[-1]
run(function([a, *positions], [a], True, body), [a, *positions], [expected])

# A reduction whose results each take over the one before, so that none can be computed alone.
terms, states = floats(5, 3), [floats(5) for _ in range(20)]
row, names = tensor(states[0]), [f"%out{n}" for n in range(20)]
body = f"""%r:20 = linalg.generic {{iterator_types = ["parallel", "reduction"],
    indexing_maps = [affine_map<(i, j) -> (i, j)>{", affine_map<(i, j) -> (i)>" * 20}]}}
    ins(%a0 : {tensor(terms)})
    outs({", ".join(f"%a{n + 1}" for n in range(20))} : {", ".join([row] * 20)}) {{
  ^bb0(%x: f32, {", ".join(f"{name}: f32" for name in names)}):
    %first = arith.addf %x, %out19 : f32
    linalg.yield %first, {", ".join(names[:-1])} : {", ".join(["f32"] * 20)}
  }} -> ({", ".join([row] * 20)})"""
expected = list(map(exact, states))
for column in terms.T:
    expected = [column + expected[-1], *expected[:-1]]
run(function([terms, *states], states, False, body), [terms, *states], expected)

boxes = [floats() for _ in range(20)]
body = "".join(f"%e{n} = tensor.extract %a{n + 1}[] : tensor<f32>\n" for n in range(20))
terms = [("%x0", "f32")] + [(f"%e{n}", "f32") for n in range(20)]
body += generic([a], 1, False, weighted_sum(terms), ["%s21"])
expected = sums([a] + [np.full(6, box) for box in boxes])[-1]
run(function([a, *boxes], [a], False, body), [a, *boxes], [expected])

numbers = floats(70)
body = f"%r = tensor.from_elements {', '.join(f'%a{n}' for n in range(70))} : tensor<70xf32>"
run(function(numbers, [numbers], False, body), list(numbers), [numbers])

parts = [floats(2, 1, n + 1, 2, 3) for n in range(9)]
names, ty = ", ".join(f"%a{n}" for n in range(9)), tensor(parts[0], True)
body = f"%r = tensor.concat dim(2) {names} : ({', '.join([ty] * 9)}) -> {ty}"
run(function(parts, parts[:1], True, body), parts, [np.concatenate(parts, axis=2)])

# A chain of ops that would all fuse, were it not for their dynamic sizes.
inputs = [floats(2, 3, 1, 2, 2) for _ in range(12)]
body = "".join(
    f"%c{n + 1} = arith.addf {'%a0' if n == 0 else f'%c{n}'}, %a{n + 1} : {ty}\n" for n in range(11)
)
body += f"%r = arith.negf %c11 : {ty}"
run(
    function(inputs, inputs[:1], True, body),
    inputs,
    [Sum(-sum(map(exact, inputs)), sum(map(abs, inputs)))],
)

# More sizes to add up than a kernel has constants.
for count in [57, 150]:
    parts = [floats(n % 3, 8) for n in range(count)]
    names, ty = ", ".join(f"%a{n}" for n in range(count)), tensor(parts[0], True)
    body = f"%r = tensor.concat dim(0) {names} : ({', '.join([ty] * count)}) -> {ty}"
    run(function(parts, parts[:1], True, body), parts, [np.concatenate(parts)])

# Layers whose parts together read more tensors than the dispatch that joins them can bind.
x, weights = integers(24, limit=9), [integers(3, limit=9) for _ in range(16)]
whole, part, body, y = tensor(x), tensor(weights[0]), "", x
for layer in range(4):
    source, result = f"%y{layer}" if layer else "%a0", f"%y{layer + 1}" if layer < 3 else "%r"
    for p in range(8):
        n = f"{layer}_{p}"
        body += f"""%s{n} = tensor.extract_slice {source}[{21 - 3 * p}] [3] [1] : {whole} to {part}
          %m{n} = arith.muli %s{n}, %a{2 * p + 1} : {part}
          %t{n} = arith.addi %m{n}, %a{2 * p + 2} : {part}\n"""
    names = ", ".join(f"%t{layer}_{p}" for p in range(8))
    body += f"{result} = tensor.concat dim(0) {names} : ({', '.join([part] * 8)}) -> {whole}\n"
    y = (y.reshape(8, 3)[::-1] * weights[::2] + weights[1::2]).astype(np.int32).ravel()
run(function([x, *weights], [x], False, body), [x, *weights], [y])

# A size at the end of a chain that is too long for a kernel to repeat.
x, row = integers(200), "tensor<?xi32>"
body = f"%c0 = arith.constant 0 : index\n%n0 = tensor.dim %a0, %c0 : {row}\n"
body += "".join(f"%n{n + 1} = arith.subi %n{n}, %a1 : index\n" for n in range(70))
body += f"""%start = arith.subi %n0, %n70 : index
  %head = tensor.extract_slice %a0[0] [%n70] [1] : {row} to {row}
  %tail = tensor.extract_slice %a0[%start] [%n70] [1] : {row} to {row}
  %sum = arith.addi %head, %tail : {row}
  %r = tensor.concat dim(0) %sum, %a0 : ({row}, {row}) -> {row}"""
run(function([x, 2], [x], True, body), [x, 2], [np.concatenate([x[:60] + x[140:], x])])
