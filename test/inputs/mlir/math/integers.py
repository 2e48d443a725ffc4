# Every integer op of arith, math and index on all pairs of edge values, against Python's integers.
# Pairs for which MLIR leaves the result undefined are left out.
#
# REQUIRES: numpy
# RUN: %python %s %t.narrow i1 i5 i8 i16 i24
# RUN: %python %s %t.wide i32 i48 i64 index

import itertools
import operator
import random
import sys

from sweep import Case, check, signed, width


def edges(bits):
    numbers = [0, 1, 2, 3, 7, bits - 1, 2 ** (bits // 2), 2 ** (bits - 1) - 1, 2 ** (bits - 1)]
    numbers += [random.Random(seed).getrandbits(bits) for seed in range(4)]
    return sorted({sign * number % 2**bits for number in numbers for sign in (1, -1)})


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def references(bits):
    """Each op by its arith or math name: whether it reads signs, its value, where it is defined."""

    def always(*_):
        return True

    def divides(a, b):
        return b != 0 and (a, b) != (-(2 ** (bits - 1)), -1)

    def shifts(_, b):
        return 0 <= b % 2**bits < bits

    def power(a, b):
        return pow(a, b, 2**bits) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0

    return {
        "arith.addi": (True, operator.add, always),
        "arith.subi": (True, operator.sub, always),
        "arith.muli": (True, operator.mul, always),
        "arith.andi": (True, operator.and_, always),
        "arith.ori": (True, operator.or_, always),
        "arith.xori": (True, operator.xor, always),
        "arith.divsi": (True, truncated, divides),
        "arith.divui": (False, operator.floordiv, divides),
        "arith.remsi": (True, lambda a, b: a - truncated(a, b) * b, divides),
        "arith.remui": (False, operator.mod, divides),
        "arith.ceildivsi": (True, lambda a, b: -(-a // b), divides),
        "arith.ceildivui": (False, lambda a, b: -(-a // b), divides),
        "arith.floordivsi": (True, operator.floordiv, divides),
        "arith.shli": (False, operator.lshift, shifts),
        "arith.shrsi": (True, operator.rshift, shifts),
        "arith.shrui": (False, operator.rshift, shifts),
        "arith.maxsi": (True, max, always),
        "arith.maxui": (False, max, always),
        "arith.minsi": (True, min, always),
        "arith.minui": (False, min, always),
        "math.ipowi": (True, power, lambda a, b: a != 0 or b >= 0),
    }


def cases(ty):
    bits = width(ty)

    def case(text, is_signed, reference, defined=lambda *_: True, result=ty, arity=2):
        values = [signed(n, bits) if is_signed else n for n in edges(bits)]
        rows = [row for row in itertools.product(values, repeat=arity) if defined(*row)]
        return Case(text, text, [ty] * arity, result, list(zip(*rows, strict=True)), reference)

    for name, meaning in references(bits).items():
        if ty != "index" or name.startswith("arith"):
            yield case(f"%r = {name} %a, %b : {ty}", *meaning)
        if ty == "index" and name.startswith("arith"):
            yield case(f"%r = index.{name[6:-1]} %a, %b", *meaning)
    for name in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]:
        meaning = (name[0] == "s", getattr(operator, name[-2:]))
        yield case(f"%r = arith.cmpi {name}, %a, %b : {ty}", *meaning, result="i1")
        if ty == "index":
            yield case(f"%r = index.cmp {name}(%a, %b)", *meaning, result="i1")

    for name, is_signed in [("mulsi_extended", True), ("mului_extended", False)]:
        yield case(f"%r, %high = arith.{name} %a, %b : {ty}", is_signed, operator.mul)
        yield case(f"%low, %r = arith.{name} %a, %b : {ty}", is_signed, lambda a, b: a * b >> bits)
    text = f"arith.addui_extended %a, %b : {ty}, i1"
    yield case(f"%r, %carry = {text}", False, operator.add)
    yield case(f"%sum, %r = {text}", False, lambda a, b: a + b >> bits, result="i1")

    yield case(f"%r = math.absi %a : {ty}", True, abs, arity=1)
    yield case(f"%r = math.ctpop %a : {ty}", False, int.bit_count, arity=1)
    yield case(f"%r = math.ctlz %a : {ty}", False, lambda a: bits - a.bit_length(), arity=1)
    text = f"%r = math.cttz %a : {ty}"
    yield case(text, False, lambda a: (a & -a).bit_length() - 1 if a else bits, arity=1)
    if bits > 4 and ty != "index":
        text = f"%n = arith.constant 13 : {ty}\n%r = math.ipowi %a, %n : {ty}"
        yield case(text, True, lambda a: a**13, arity=1)

    for other, is_signed in itertools.product(["i1", "i8", "i32", "i48", "i64", "index"], [1, 0]):
        if other == ty:
            continue
        if "index" in (ty, other):
            names = [["arith.index_castui", "index.castu"], ["arith.index_cast", "index.casts"]]
        elif width(other) > bits:
            names = [["arith.extui"], ["arith.extsi"]]
        else:
            names = [["arith.trunci"], []]
        for name in names[is_signed]:
            yield case(f"%r = {name} %a : {ty} to {other}", is_signed, int, result=other, arity=1)

    # C++ would give the most negative literal another type, and would assume that a + 1 > a.
    least = -(2 ** (bits - 1))
    text = f"%k = arith.constant {least} : {ty}\n%r = arith.cmpi sgt, %a, %k : {ty}"
    yield case(text, True, lambda a: a > least, result="i1", arity=1)
    text = f"%k = arith.constant {least} : {ty}\n%r = arith.shrsi %k, %a : {ty}"
    yield case(text, False, lambda a: least >> a, lambda a: a < bits, arity=1)
    text = f"%k = arith.constant 1 : {ty}\n%s = arith.addi %a, %k : {ty}\n"
    text += f"%r = arith.cmpi sgt, %s, %a : {ty}"
    yield case(text, True, lambda a: signed(a + 1, bits) > a, result="i1", arity=1)

    for keyword in ["", "unsigned"] if 1 < bits <= 8 else []:
        text = f"""%step = arith.constant 3 : {ty}
            %r = scf.for {keyword} %i = %a to %b step %step iter_args(%sum = %a) -> {ty} : {ty} {{
              %next = arith.addi %sum, %i : {ty}
              scf.yield %next : {ty}
            }}"""
        yield case(text, not keyword, lambda a, b: a + sum(range(a, b, 3)))


check([case for ty in sys.argv[2:] for case in cases(ty)])
