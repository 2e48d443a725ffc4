"""The text of each kind of program, as exporters write it. A size is a number or `"?"`."""

from ...packing import unpack_level

Size = int | str

MINUS_INFINITY = "0xFF800000"


def tensor(element: str, *sizes: Size) -> str:
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{element}>"


class Function:
    """A function whose arguments are `%a`, `%b` and so on."""

    def __init__(self, *parameters: str) -> None:
        self.types = {f"%{name}": ty for name, ty in zip("abcd", parameters, strict=False)}
        self.parameters = ", ".join(f"{name}: {ty}" for name, ty in self.types.items())
        self.lines: list[str] = []

    def op(self, text: str, ty: str, *others: str) -> str:
        """Adds an op, and gives its name. With several results, they are `name#0` and so on."""
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name}:{1 + len(others)} = {text}")
        self.types |= {f"{name}#{number}": it for number, it in enumerate([ty, *others])}
        self.types[name] = ty
        return name

    def element(self, value: str) -> str:
        return self.types[value].removeprefix("tensor<").removesuffix(">").split("x")[-1]

    def typed(self, *values: str) -> str:
        return f"{', '.join(values)} : {', '.join(self.types[value] for value in values)}"

    def empty(self, element: str, *sizes: Size, like: str = "%a") -> str:
        """A dynamic size is that of the same axis of `like`."""
        axes = [axis for axis, size in enumerate(sizes) if size == "?"]
        axis_values = [self.op(f"arith.constant {axis} : index", "index") for axis in axes]
        found = [self.op(f"tensor.dim {like}, {at} : {self.types[like]}", "") for at in axis_values]
        ty = tensor(element, *sizes)
        return self.op(f"tensor.empty({', '.join(found)}) : {ty}", ty)

    def fill(self, value: str, element: str, *sizes: Size) -> str:
        scalar = self.op(f"arith.constant {value} : {element}", element)
        empty = self.empty(element, *sizes)
        ty = self.types[empty]
        return self.op(
            f"linalg.fill ins({self.typed(scalar)}) outs({self.typed(empty)}) -> {ty}", ty
        )

    def generic(self, maps: str, inputs: list[str], inits: list[str], body: str) -> str:
        """`maps` is like `"i,k k,j i,j"`. The body sees the operands as `%x0`, `%x1` and so on."""
        loops = sorted({word for word in maps if word.isalpha()})
        each = [part.replace("/", " floordiv ") for part in maps.split()]
        listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({part})>" for part in each)
        kinds = ", ".join('"parallel"' if it in each[-1] else '"reduction"' for it in loops)
        arguments = [f"%x{n}: {self.element(it)}" for n, it in enumerate(inputs + inits)]
        results = [self.types[init] for init in inits]
        return self.op(
            f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}\n"
            f"{f'ins({self.typed(*inputs)})' if inputs else ''} outs({self.typed(*inits)}) {{\n"
            f"^bb0({', '.join(arguments)}):\n{body}\n}} -> ({', '.join(results)})",
            *results,
        )

    def softmax(self, value: str, *sizes: Size) -> str:
        ty, empty = self.types[value], self.empty("f32", *sizes)
        operands = f"ins({self.typed(value)}) outs({self.typed(empty)})"
        return self.op(f"linalg.softmax dimension({len(sizes) - 1}) {operands} -> {ty}", ty)

    def returning(self, *values: str) -> str:
        results = ", ".join(self.types[value] for value in values)
        lines = [f"func.func @main({self.parameters}) -> ({results}) {{", *self.lines]
        return "\n".join([*lines, f"return {self.typed(*values)}", "}", ""])


def product_body(element: str) -> str:
    """Adds a product to a sum in f32."""
    if element == "f32":
        return (
            "%p = arith.mulf %x0, %x1 : f32\n%s = arith.addf %x2, %p : f32\nlinalg.yield %s : f32"
        )
    return f"""%l = arith.extf %x0 : {element} to f32
        %r = arith.extf %x1 : {element} to f32
        %p = arith.mulf %l, %r : f32
        %s = arith.addf %x2, %p : f32
        linalg.yield %s : f32"""


def argmax(rows: Size, length: Size) -> str:
    f = Function(tensor("f32", rows, length))
    body = """%at = linalg.index 1 : index
        %index = arith.index_cast %at : index to i64
        %most = arith.maximumf %x0, %x1 : f32
        %wins = arith.cmpf ogt, %x0, %x1 : f32
        %best = arith.select %wins, %index, %x2 : i64
        linalg.yield %most, %best : f32, i64"""
    inits = [f.fill(MINUS_INFINITY, "f32", rows), f.fill("0", "i64", rows)]
    return f.returning(f.generic("i,j i i", ["%a"], inits, body) + "#1")


def cumsum(rows: Size, length: Size) -> str:
    f = Function(tensor("f32", rows, length))
    outs = [f.fill("0.0", "f32", rows, length), f.fill("0.0", "f32", rows)]
    types = [f.types[out] for out in outs]
    text = f"""tm_tensor.scan dimension(1) inclusive(true)
        ins({f.typed("%a")}) outs({f.typed(*outs)}) {{
        ^bb0(%x: f32, %y: f32):
          %sum = arith.addf %x, %y : f32
          tm_tensor.yield %sum : f32
        }} -> {", ".join(types)}"""
    return f.returning(f.op(text, *types) + "#0")


def sort(rows: Size, length: Size, kept: int | None = None) -> str:
    """From the greatest down, with indices. torch-mlir writes top-k as a slice of that."""
    f = Function(tensor("f32", rows, length))
    body = """%at = linalg.index 1 : index
        %index = arith.index_cast %at : index to i64
        linalg.yield %index : i64"""
    indices = f.generic("i,j", [], [f.empty("i64", rows, length)], body)
    types = [f.types["%a"], f.types[indices]]
    text = f"""tm_tensor.sort dimension(1) outs({f.typed("%a", indices)}) {{
        ^bb0(%x: f32, %y: f32, %i: i64, %j: i64):
          %stays = arith.cmpf oge, %x, %y : f32
          tm_tensor.yield %stays : i1
        }} -> {", ".join(types)}"""
    both = f.op(text, *types)
    results = [f"{both}#0", f"{both}#1"]
    for number, whole in enumerate(results if kept else []):
        ty = tensor(f.element(whole), rows, str(kept))
        where = f"{whole}[0, 0] [{rows}, {kept}] [1, 1]"
        results[number] = f.op(f"tensor.extract_slice {where} : {f.types[whole]} to {ty}", ty)
    return f.returning(*results)


def scatter(rows: int, width: int, updates: int, adds: bool = False) -> str:
    f = Function(
        tensor("f32", rows, width), tensor("i64", updates, 1), tensor("f32", updates, 1, width)
    )
    text = f"""tm_tensor.scatter {{dimension_map = array<i64: 0>}}
        unique_indices({"false" if adds else "true"})
        ins({f.typed("%c", "%b")}) outs({f.typed("%a")}) {{
        ^bb0(%new: f32, %old: f32):
          {"%sum = arith.addf %new, %old : f32" if adds else ""}
          tm_tensor.yield {"%sum" if adds else "%new"} : f32
        }} -> {f.types["%a"]}"""
    return f.returning(f.op(text, f.types["%a"]))


def softmax(rows: Size, length: Size) -> str:
    f = Function(tensor("f32", rows, length))
    return f.returning(f.softmax("%a", rows, length))


def rms_norm(rows: Size, length: Size) -> str:
    f = Function(tensor("f32", rows, length), tensor("f32", length))
    squares = f.generic(
        "i,j i,j i", ["%a", "%a"], [f.fill("0.0", "f32", rows)], product_body("f32")
    )
    body = f"""%one = arith.constant 1 : index
        %epsilon = arith.constant 1.0e-5 : f32
        %length = tensor.dim %a, %one : {f.types["%a"]}
        %whole = arith.index_cast %length : index to i32
        %count = arith.sitofp %whole : i32 to f32
        %mean = arith.divf %x1, %count : f32
        %raised = arith.addf %mean, %epsilon : f32
        %scale = math.rsqrt %raised : f32
        %scaled = arith.mulf %x0, %scale : f32
        %y = arith.mulf %scaled, %x2 : f32
        linalg.yield %y : f32"""
    inits = [f.empty("f32", rows, length)]
    return f.returning(f.generic("i,j i j i,j", ["%a", squares, "%b"], inits, body))


def linear(rows: Size, columns: int, depth: int) -> str:
    """f16 by f16, with a row of weights for each column of the result."""
    f = Function(tensor("f16", rows, depth), tensor("f16", columns, depth))
    zeros = f.fill("0.0", "f32", rows, columns)
    return f.returning(f.generic("i,k j,k i,j", ["%a", "%b"], [zeros], product_body("f16")))


def linear_q4(rows: Size, columns: int, depth: int) -> str:
    """Likewise, with two weights in a byte, a zero point of 8, and a scale for each 32."""
    types = [tensor("i8", columns, depth // 2), tensor("f16", columns, depth // 32)]
    f = Function(tensor("f16", rows, depth), *types)
    body = f"""{unpack_level("%x0", 1, "f16")}
        %eight = arith.constant 8.0 : f16
        %centred = arith.subf %level, %eight : f16
        %weight = arith.mulf %centred, %x1 : f16
        linalg.yield %weight : f16"""
    weights = f.generic("j,k/2 j,k/32 j,k", ["%b", "%c"], [f.empty("f16", columns, depth)], body)
    zeros = f.fill("0.0", "f32", rows, columns)
    return f.returning(f.generic("i,k j,k i,j", ["%a", weights], [zeros], product_body("f16")))


def attention(heads: int, queries: int, keys: int, width: int) -> str:
    """Causal where there are as many queries as keys."""
    f = Function(*(tensor("f32", heads, length, width) for length in [queries, keys, keys]))
    sizes = [heads, queries, keys]
    zeros = f.fill("0.0", "f32", *sizes)
    scores = f.generic("h,i,k h,j,k h,i,j", ["%a", "%b"], [zeros], product_body("f32"))
    masked = f"""%query = linalg.index 1 : index
        %key = linalg.index 2 : index
        %sees = arith.cmpi sle, %key, %query : index
        %never = arith.constant {MINUS_INFINITY} : f32
        %masked = arith.select %sees, %scaled, %never : f32
        linalg.yield %masked : f32"""
    body = f"""%scale = arith.constant {width**-0.5:e} : f32
        %scaled = arith.mulf %x0, %scale : f32
        {masked if queries == keys else "linalg.yield %scaled : f32"}"""
    scores = f.generic("h,i,j h,i,j", [scores], [f.empty("f32", *sizes)], body)
    operands = [f.softmax(scores, *sizes), "%c"]
    zeros = f.fill("0.0", "f32", heads, queries, width)
    return f.returning(f.generic("h,i,k h,k,j h,i,j", operands, [zeros], product_body("f32")))
