"""Products with quantized weights, in the forms that exporters write. NumPy gives the answers."""

from dataclasses import dataclass

import numpy as np
from tensor_runs import generic

from ..lines import Lines
from ..program import Array, Draws, Program

# How the levels are stored: for each form, the bits of a level, and the levels in a stored element.
FORMS = {
    "i8": (8, 1),
    "i4": (4, 1),
    "i3": (3, 1),
    "i2": (2, 1),
    # Bytes are broadcast against a list of shifts, as torch-mlir lowers MatMulNBits.
    "table": (4, 2),
    "quarters": (2, 4),
    # The low and the high halves of the bytes are joined: alternately, or in runs as in ggml.
    "concat": (4, 2),
    "halves": (4, 2),
    # One op finds the byte by its map, or by a lookup.
    "map": (4, 2),
    "lookup": (4, 2),
    # Words hold neighbours along the outer axis, as in GPTQ.
    "words": (4, 8),
}
NUMPY = {"f16": np.float16, "f32": np.float32, "i32": np.int32}
# What a sum may be off by, as a share of the magnitudes of its terms.
SUM_ERROR = 2.0**-19


@dataclass(frozen=True)
class Case:
    form: str = "table"
    is_signed: bool = False
    is_constant: bool = False
    # Whether a row of the stored matrix runs along the depth, rather than along the columns.
    is_by_depth: bool = True
    # The type of the activations. With i32, they are extended bytes, and there are no scales.
    element: str = "f16"
    # The levels along the depth that share a scale and a zero point; 0 is the whole tensor.
    block: int = 32
    # "none", "constant", "integers" or "floats".
    zero_point: str = "constant"
    rows: int = 1
    columns: int = 64
    depth: int = 128
    is_dynamic: bool = False
    # Each is "product", "matmul" (after a transpose) or "embedding".
    uses: tuple[str, ...] = ("product",)


class Function(Lines):
    def __init__(self, case: Case, random: np.random.Generator) -> None:
        super().__init__()
        self.case, self.random = case, random
        self.parameters: list[str] = []
        self.inputs: list[Array] = []
        self.types: dict[str, str] = {}

    def op(self, text: str, ty: str) -> str:
        name = self.emit(text)
        self.types[name] = ty
        return name

    def given(self, array: Array, element: str, ty: str = "", is_constant: bool = False) -> str:
        ty = ty or tensor(element, *array.shape)
        if is_constant:
            return self.op(f'arith.constant dense<"0x{array.tobytes().hex()}"> : {ty}', ty)
        name = self.fresh()
        self.parameters.append(f"{name}: {ty}")
        self.inputs.append(array)
        self.types[name] = ty
        return name

    def generic(self, spec: str, inputs: list[str], init: str, body: str) -> str:
        def operand(name: str) -> str:
            ty = self.types[name]
            return f"{name}:{ty}:{ty[len('tensor<') : -1].replace('index', 'i64').split('x')[-1]}"

        name = self.fresh()
        self.lines.append(generic(spec, list(map(operand, inputs)), operand(init), body, name))
        self.types[name] = self.types[init]
        return name

    def map(self, spec: str, inputs: list[str], body: str, element: str, *shape: int) -> str:
        ty = tensor(element, *shape)
        return self.generic(spec, inputs, self.op(f"tensor.empty() : {ty}", ty), body)

    def reshape(self, name: str, element: str, *shape: int) -> str:
        sizes = self.given(np.array(shape, np.int64), "i64", is_constant=True)
        types = f"({self.types[name]}, {self.types[sizes]}) -> {tensor(element, *shape)}"
        return self.op(f"tensor.reshape {name}({sizes}) : {types}", tensor(element, *shape))

    def levels(self, bits: Array) -> tuple[str, str]:
        """A tensor of `bits`, which are unsigned, and the type of its elements."""
        form, (outer, inner) = self.case.form, bits.shape
        width, count = FORMS[form]

        def stored(array: Array, element: str) -> str:
            signed = array.astype(np.uint32 if element == "i32" else np.uint8)
            signed = signed.view(np.int32 if element == "i32" else np.int8)
            return self.given(signed, element, is_constant=self.case.is_constant)

        def pack(array: Array, axis: int) -> Array:
            parts = [np.take(array, n, axis) << width * n for n in range(count)]
            return np.asarray(sum(parts))

        def shift(element: str, amount: str) -> str:
            """Defines the level that is so many bits up in %x."""
            mask = f"%mask = arith.constant {2**width - 1} : {element}\n"
            if not self.case.is_signed:
                low = f"%low = arith.shrui %x, {amount} : {element}\n"
                return f"{mask}{low}%v = arith.andi %low, %mask : {element}"
            top = f"%top = arith.constant {int(element[1:]) - width} : {element}\n"
            top += f"%up = arith.subi %top, {amount} : {element}\n"
            high = f"%high = arith.shli %x, %up : {element}\n"
            return f"{top}{high}%v = arith.shrsi %high, %top : {element}"

        if count == 1:
            return stored(bits, form), form
        if form == "words":
            words = stored(pack(bits.reshape(-1, count, inner), 1), "i32")
            table = self.given(np.arange(0, 32, 4, dtype=np.int32), "i32", is_constant=True)
            shape = (outer // count, count, inner)
            wide = self.map("i,k j -> i,j,k", [words, table], shift("i32", "%y"), "i32", *shape)
            return self.reshape(wide, "i32", outer, inner), "i32"
        if form in ["map", "lookup"]:
            packed = stored(pack(bits.reshape(outer, -1, 2), 2), "i8")
            body = """%at = linalg.index 1 : index
                %two = arith.constant 2 : index
                %four = arith.constant 4 : i8
                %odd = arith.remui %at, %two : index
                %narrow = arith.index_cast %odd : index to i8
                %by = arith.muli %narrow, %four : i8
                """
            if form == "map":
                return self.map(
                    "i,j/2 -> i,j", [packed], body + shift("i8", "%by"), "i8", outer, inner
                ), "i8"
            body += f"""%row = linalg.index 0 : index
                %byte = arith.divui %at, %two : index
                %x = tensor.extract {packed}[%row, %byte] : {self.types[packed]}
                """
            return self.map("-> i,j", [], body + shift("i8", "%by"), "i8", outer, inner), "i8"
        run = next(n for n in [16, 4, 1] if inner % (2 * n) == 0) if form == "halves" else 1
        shape = (outer * inner // count // run, 1, run)
        packed = stored(pack(bits.reshape(-1, count, run), 1).reshape(shape), "i8")
        whole = (shape[0], count, run)
        if form in ["table", "quarters"]:
            table = self.given(np.arange(0, 8, width, dtype=np.int8), "i8", is_constant=True)
            joined = self.map("i,0,k j -> i,j,k", [packed, table], shift("i8", "%y"), "i8", *whole)
        else:
            bodies = [f"%by = arith.constant {n} : i8\n{shift('i8', '%by')}" for n in [0, 4]]
            low, high = (self.map("i,j,k -> i,j,k", [packed], it, "i8", *shape) for it in bodies)
            types = f"({self.types[low]}, {self.types[high]}) -> {tensor('i8', *whole)}"
            joined = self.op(f"tensor.concat dim(1) {low}, {high} : {types}", tensor("i8", *whole))
        return self.reshape(joined, "i8", outer, inner), "i8"

    def weights(self) -> tuple[str, Array]:
        """The dequantized matrix as it is stored, and its values with a row for each column."""
        case, element = self.case, self.case.element
        width, dtype = FORMS[case.form][0], NUMPY[element]
        bits = self.random.integers(0, 2**width, (case.columns, case.depth))
        numbers = bits - (bits >> width - 1 << width) * case.is_signed
        levels, narrow = self.levels(bits if case.is_by_depth else bits.T.copy())
        blocks = (case.columns, -(-case.depth // case.block)) if case.block else ()
        spec = (
            ""
            if not case.block
            else f"i,j/{case.block}"
            if case.is_by_depth
            else f"i/{case.block},j"
        )

        def by_blocks(array: Array, element: str) -> tuple[str, Array]:
            stored = np.array(array if case.is_by_depth else array.T, order="C")
            name = self.given(stored, element, is_constant=case.is_constant)
            return name, np.repeat(array, case.block, 1)[:, : case.depth] if case.block else array

        sign, inputs = "s" if case.is_signed else "u", [levels]
        if narrow == "i32":
            body = "%wide = arith.addi %x, %none : i32\n"
        else:
            body = f"%wide = arith.ext{sign}i %x : {narrow} to i32\n"
        body = "%none = arith.constant 0 : i32\n" + body
        zeros: Array | int = 0 if case.zero_point == "none" else 2 ** (width - 1) - 1
        if case.zero_point == "integers":
            name, zeros = by_blocks(self.random.integers(-8, 16, blocks, np.int8), "i8")
            inputs, body = [*inputs, name], body + "%zero = arith.extsi %y : i8 to i32\n"
        elif case.zero_point == "floats":
            name, zeros = by_blocks(self.random.uniform(0, 15, blocks).astype(dtype), element)
            inputs, body = [*inputs, name], body + "%zero = arith.constant 0 : i32\n"
        else:
            body += f"%zero = arith.constant {zeros} : i32\n"
        values = numbers.astype(dtype) - np.asarray(zeros).astype(dtype)
        if element == "i32":
            body += "%v = arith.subi %wide, %zero : i32"
        else:
            name, scales = by_blocks(self.random.uniform(-0.1, 0.1, blocks).astype(dtype), element)
            inputs, values = [*inputs, name], values * scales
            body += f"%less = arith.subi %wide, %zero : i32\n%f = arith.sitofp %less : i32 to {element}\n"
            body += f"%g = arith.subf %f, %y : {element}\n" if case.zero_point == "floats" else ""
            level = "%g" if case.zero_point == "floats" else "%f"
            body += f"%v = arith.mulf {level}, {'%y' if len(inputs) == 2 else '%z'} : {element}"
        maps = " ".join(["i,j", *[spec or "_"] * (len(inputs) - 1), "-> i,j"])
        shape = values.shape if case.is_by_depth else values.T.shape
        return self.map(maps, inputs, body, element, *shape), values

    def embedding(self, weights: str, values: Array) -> tuple[str, Array, Array]:
        case = self.case
        ids = self.random.integers(0, case.columns, case.rows)
        indices = "%row, %at" if case.is_by_depth else "%at, %row"
        body = f"""%row = arith.index_cast %x : i64 to index
            %at = linalg.index 1 : index
            %v = tensor.extract {weights}[{indices}] : {self.types[weights]}"""
        rows = self.map(
            "i -> i,j", [self.given(ids, "i64")], body, case.element, case.rows, case.depth
        )
        return rows, values[ids].astype(np.float64), np.zeros((case.rows, case.depth))

    def product(self, weights: str, values: Array, is_named: bool) -> tuple[str, Array, Array]:
        case, is_integer = self.case, self.case.element == "i32"
        rows, shape = "?" if case.is_dynamic else case.rows, (case.rows, case.depth)
        data = (
            self.random.uniform(-128, 128, shape).astype(np.int8)
            if is_integer
            else self.random.uniform(-1, 1, shape).astype(NUMPY[case.element])
        )
        narrow, total = ("i8", "i32") if is_integer else (case.element, "f32")
        x = self.given(data, narrow, tensor(narrow, rows, case.depth))
        size = self.emit(
            f"tensor.dim {x}, {self.emit('arith.constant 0 : index')} : {self.types[x]}"
        )
        ty = tensor(total, rows, case.columns)
        empty = self.op(f"tensor.empty({size if case.is_dynamic else ''}) : {ty}", ty)
        zeros = self.generic(
            "-> i,j", [], empty, f"%v = arith.constant {0 if is_integer else 0.0} : {total}"
        )
        if is_named:
            if case.is_by_depth:
                other = tensor(case.element, case.depth, case.columns)
                operands = f"ins({weights} : {self.types[weights]}) outs({self.emit(f'tensor.empty() : {other}')} : {other})"
                weights = self.op(f"linalg.transpose {operands} permutation = [1, 0]", other)
            operands = f"{x}, {weights} : {self.types[x]}, {self.types[weights]}"
            result = self.op(f"linalg.matmul ins({operands}) outs({zeros} : {ty}) -> {ty}", ty)
        else:
            body = {
                "f16": "%a = arith.extf %x : f16 to f32\n%b = arith.extf %y : f16 to f32\n%p = arith.mulf %a, %b : f32",
                "f32": "%p = arith.mulf %x, %y : f32",
                "i32": "%a = arith.extsi %x : i8 to i32\n%p = arith.muli %a, %y : i32",
            }[case.element] + f"\n%v = arith.add{total[0]} %acc, %p : {total}"
            spec = f"i,k {'j,k' if case.is_by_depth else 'k,j'} -> i,j"
            result = self.generic(spec, [x, weights], zeros, body)
        a, b = data.astype(np.float64), values.T.astype(np.float64)
        return result, a @ b, np.abs(a) @ np.abs(b) * (0 if is_integer else SUM_ERROR)


def tensor(element: str, *shape: int | str) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def program(case: Case, name: str, random: np.random.Generator) -> Program:
    f = Function(case, random)
    weights, values = f.weights()
    results = [
        f.embedding(weights, values)
        if use == "embedding"
        else f.product(weights, values, use == "matmul")
        for use in case.uses
    ]
    names, answers, errors = map(list, zip(*results, strict=True))
    types = ", ".join(f.types[result] for result in names)
    head = f"func.func @{name}({', '.join(f.parameters)}) -> ({types}) {{"
    source = "\n".join([head, *f.lines, f"return {', '.join(names)} : {types}", "}\n"])
    result_types = [(answer.dtype, 2) for answer in answers]
    return Program(
        name, ".mlir", source, f.inputs, result_types=result_types, answers=answers, errors=errors
    )


def generate(d: Draws, name: str) -> Program:
    form, is_by_depth, element = (
        d.choice(list(FORMS)),
        d.chance(0.6),
        d.choice(["f16", "f16", "f32", "f32", "i32"]),
    )
    count, sizes = FORMS[form][1], [8, 16, 24, 32, 36, 64, 96, 128, 160, 256]
    sizes += [5, 33, 67] if d.chance(0.3) else []
    columns, depth = d.choice(sizes), d.choice([*sizes, 576, 2048])
    if is_by_depth == (form != "words"):
        depth = -(-depth // count) * count
    else:
        columns = -(-columns // count) * count
    case = Case(
        form=form,
        is_signed=d.chance(0.4),
        is_constant=d.chance(0.5),
        is_by_depth=is_by_depth,
        element=element,
        block=d.choice([0, depth, 32, 32, 16, 128, 12]),
        zero_point=d.choice(["none", "constant", "integers", *["floats"] * (element != "i32")]),
        rows=d.choice([1, 1, 1, 2, 3, 4, 5, 8, 17, 40]),
        columns=columns,
        depth=depth,
        is_dynamic=d.chance(0.25),
        uses=tuple(d.choices(["product", "matmul", "embedding"], [3, 2, 1], k=d.choice([1, 1, 2]))),
    )
    return program(case, name, d.numpy())
