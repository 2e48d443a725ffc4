"""Weights of 4 bits, two in a byte with the first in the low half."""


def unpack_level(byte: str, loop: int, element: str) -> str:
    """The ops that make `%level`, a float, of the half of `byte` that the counter of `loop` names."""
    return f"""%at = linalg.index {loop} : index
    %one = arith.constant 1 : index
    %four = arith.constant 4 : i8
    %mask = arith.constant 15 : i8
    %half = arith.andi %at, %one : index
    %which = arith.index_cast %half : index to i8
    %shift = arith.muli %which, %four : i8
    %shifted = arith.shrui {byte}, %shift : i8
    %bits = arith.andi %shifted, %mask : i8
    %level = arith.uitofp %bits : i8 to {element}"""
