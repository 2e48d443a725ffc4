"""MLIR that is being written."""


class Lines:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.name_count = 0

    def fresh(self) -> str:
        self.name_count += 1
        return f"%t{self.name_count}"

    def emit(self, text: str) -> str:
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        return name
