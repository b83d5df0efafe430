"""Writes the adapter in LLVM's text, so that it calls a function just as that is defined."""

from ..._declaration import Parameter, bits_of
from ..cpp.arguments import Argument
from ..matching import ADAPTER, adapter_slots, generic_count, variable
from .signature import Plan, size_of
from .text import Module, Value

COPY = "llvm.memcpy.p0.p0.i64"


class Writer:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []

    def add(self, instruction: str) -> str:
        name = f"%value{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def copy(self, to: str, source: str, size: int | None) -> None:
        self.lines.append(f"call void @{COPY}(ptr {to}, ptr {source}, i64 {size}, i1 false)")

    def offset(self, address: str, offset: int) -> str:
        return self.add(f"getelementptr inbounds i8, ptr {address}, i64 {offset}")

    def integer(self, size: str, parameter: Parameter, value: Value) -> str:
        type_ = f"i{bits_of(parameter.dtype)}" if value.type == "ptr" else value.type
        number = size if type_ == "i64" else self.add(f"trunc i64 {size} to {type_}")
        if value.type != "ptr":
            return number
        place = self.add(f"alloca {type_}")
        self.lines.append(f"store {type_} {number}, ptr {place}")
        return place

    def operands(self, address: str, argument: Argument, values: list[Value]) -> list[str]:
        if not argument.by_value:
            return [address]
        if values[0].type == "ptr":
            # The callee owns it, and may want it aligned.
            type_ = values[0].attribute("byval") or f"[{size_of(argument)} x i8]"
            place = self.add(f"alloca {type_}, align 64")
            self.copy(place, address, size_of(argument))
            return [place]
        operands, offset = [], 0
        for value in values:
            stored = "i8" if value.type == "i1" else value.type
            loaded = self.add(f"load {stored}, ptr {self.offset(address, offset)}, align 1")
            operands.append(self.add(f"trunc i8 {loaded} to i1") if value.type == "i1" else loaded)
            offset += self.module.size(value.type) or 0
        return operands

    def store(self, type_: str, value: str, address: str) -> None:
        """Leaves out the padding that a struct of registers may have."""
        offset = 0
        for index, field in enumerate(self.module.fields(type_) or []):
            part = self.add(f"extractvalue {type_} {value}, {index}")
            self.store(field, part, self.offset(address, offset))
            offset += self.module.size(field) or 0
        if type_ == "i1":
            type_, value = "i8", self.add(f"zext i1 {value} to i8")
        if not offset:
            self.lines.append(f"store {type_} {value}, ptr {address}, align 1")

    def results(self, plan: Plan, returned: str) -> None:
        declaration, type_ = plan.declaration, plan.result_type
        results = declaration.results or ()
        types = (self.module.fields(type_) or []) if len(results) > 1 else [type_]
        for index, (result, field) in enumerate(zip(results, types, strict=False)):
            part, address = returned, f"%{variable(len(declaration.parameters) + index)}"
            if len(results) > 1 and plan.sret:
                part = self.add(f"getelementptr {type_}, ptr {returned}, i64 0, i32 {index}")
            elif len(results) > 1:
                part = self.add(f"extractvalue {type_} {returned}, {index}")
            if plan.sret:
                self.copy(
                    address, part, bits_of(result.dtype) // 8 * (generic_count(result.shape) or 0)
                )
            else:
                self.store(field, part, address)


def adapter(module: Module, plan: Plan) -> str:
    writer, function, declaration = Writer(module), plan.function, plan.declaration
    operands: dict[Value, str] = {}
    for index, parameter in enumerate(declaration.parameters):
        name, values = f"%{variable(index)}", plan.parts[index]
        if parameter.role == "size":
            operands[values[0]] = writer.integer(name, parameter, values[0])
        else:
            made = writer.operands(name, plan.arguments[index], values)
            operands.update(zip(values, made, strict=True))
    if plan.sret:
        operands[plan.sret] = writer.add(f"alloca {plan.result_type}, align 64")
    listed = ", ".join(f"{value.spelling} {operands[value]}" for value in function.parameters)
    call = f"call {function.convention} {function.result} @{function.symbol}({listed})"
    if function.result == "void":
        writer.lines.append(call)
    returned = "" if function.result == "void" else writer.add(call)
    writer.results(plan, operands[plan.sret] if plan.sret else returned)
    slots = adapter_slots(declaration)
    words = [f"{'ptr' if is_pointer else 'i64'} %{name}" for name, is_pointer in slots]
    body = "".join(f"  {line}\n" for line in [*writer.lines, "ret void"])
    known = f"@{COPY}(" in module.text
    copy = "" if known else f"declare void @{COPY}(ptr, ptr, i64, i1)\n"
    return f"\ndefine void @{ADAPTER}({', '.join(words)}) uwtable {{\n{body}}}\n{copy}"
