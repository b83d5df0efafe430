"""Lowers a function to SSA form: to `scf` and `affine` where they fit, or else to `cf`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from .. import tree as t
from ..datatypes import VOID, Type, is_real
from . import shapes
from .builder import Kind, Value, buffer, commas, declared, indented, is_aggregate, kinds, typed
from .style import Style
from .values import Values, reads_memory


@dataclass(frozen=True)
class Target:
    """A block, which takes the variables `names` as arguments. The others are as in `outer`."""

    label: str
    names: Sequence[str]
    outer: Mapping[str, Value]


class Control(Values):
    def __init__(self, style: Style, functions: Mapping[str, t.Function], own: t.Function) -> None:
        super().__init__(style, functions)
        self.function, self.gotos = own, shapes.gotos(own.body)
        local = (each.variable for each in shapes.nested(own.body) if isinstance(each, t.Declare))
        self.types: dict[str, Type] = {each.name: each.type for each in (*own.parameters, *local)}
        self.counters = set() if self.gotos else shapes.loop_counters(own.body)
        self.labels = {
            name: Target(f"^{name}", [each.name for each in seen if not self.has_slot(each)], {})
            for name, seen in shapes.visible_at_labels(own.body, own.parameters).items()
            if self.gotos[name]
        }
        self.exits: dict[type, Target] = {}
        self.outlines = style.outlines
        self.outlined: list[str] = []

    def text(self) -> str:
        function, parameters = self.function, []
        for each in function.parameters:
            value = self.variables[each.name] = Value(f"%{each.name}", self.kind(each.type))
            parameters.append(
                declared([value]) + " {llvm.noalias}" * (each.name in function.restricted)
            )
        self.run(function.body)
        results = [] if function.result == VOID else [self.kind(function.result)]
        own = self.definition(function.name, commas(parameters), results)
        return "\n\n".join([*self.outlined, own])

    def definition(self, name: str, parameters: str, results: Sequence[Kind]) -> str:
        arrow = f" -> ({commas(results)})" if results else ""
        attributes = "" if self.function.inline else " attributes {no_inline}"
        header = f"func.func private @{name}({parameters}){arrow}{attributes} {{"
        return "\n".join([header, *indented(self.top + self.lines), "}"])

    def outline(self, loop: t.Loop) -> None:
        inner, names = Control(self.style, self.functions, self.function), self.carried(loop)
        used = {each.name for each in t.walk(loop) if isinstance(each, t.Var)}
        values = {name: value for name, value in self.variables.items() if name in used}
        slots = {name: slot for name, slot in self.slots.items() if name in used}
        inner.variables = {name: inner.fresh(each.kind, name) for name, each in values.items()}
        inner.slots = {name: inner.fresh(each.kind, name) for name, each in slots.items()}
        parameters = declared([*inner.variables.values(), *inner.slots.values()])
        inner.outlines = False
        inner.run(loop)
        inner.terminate(f"return {typed(inner.current(names))}")
        name, results = f"{self.function.name}_loop{len(self.outlined)}", self.kinds_of(names)
        self.outlined.append(inner.definition(name, parameters, results))
        arguments = [*values.values(), *slots.values()]
        signature = f"({kinds(arguments)}) -> ({commas(results)})"
        call = f"func.call @{name}({commas(arguments)}) : {signature}"
        self.bind(names, self.define(results, call))

    def has_slot(self, variable: t.Var) -> bool:
        in_memory = self.style.slots and is_real(variable.type) or is_aggregate(variable.type)
        return in_memory and variable not in self.function.parameters

    def declare(self, variable: t.Var, value: t.Expr | None) -> None:
        if variable.name in self.counters:
            return
        if self.has_slot(variable):
            kind = buffer(variable.type, self.style)
            emit = self.op if self.style.local_stack and not self.gotos else self.hoisted
            self.slots[variable.name] = self.local(kind, emit)
            if value:
                self.assign(variable, value)
        else:
            kind_of_value = self.kind(variable.type)
            self.variables[variable.name] = (
                self.value(value) if value else self.poison(kind_of_value)
            )

    def run(self, statement: t.Stmt) -> None:
        match statement:
            case t.Block(statements):
                for each in statements:
                    self.run(each)
                for each in statements:
                    if isinstance(each, t.Declare):
                        self.variables.pop(each.variable.name, None)
            case t.Declare(variable, value):
                self.declare(variable, value)
            case t.Assign(t.Var(type, name), value) if name in self.counters:
                self.variables[name] = self.cast(self.value(value), self.kind(type))
            case t.Assign(place, value):
                self.assign(place, value)
            case t.If():
                self.branch(statement)
            case t.Loop() if self.outlines and shapes.is_closed(t.block(statement), self.gotos):
                self.outline(statement)
            case t.Loop():
                self.loop(statement)
            case t.Switch():
                self.switch(statement)
            case t.Break() | t.Continue():
                self.jump(self.exits[statement.__class__])
            case t.Goto(label):
                self.jump(self.labels[label])
            case t.Label(name) if name in self.labels:
                self.enter(self.labels[name])
            case t.Return(value):
                self.leave(value)
            case t.Copy():
                self.copy(statement)
            case t.Free(pointer):
                self.free(self.value(pointer))
            case t.Mark(limit):
                size = self.constant(limit, "index")
                self.emit(f"func.call @{statement.function}({size}) : (index) -> ()")

    def leave(self, value: t.Expr) -> None:
        results = (
            [] if value.type == VOID else [self.cast(self.value(value), self.kind(value.type))]
        )
        self.terminate(f"return {typed(results)}")

    def carried(self, statement: t.Stmt) -> list[str]:
        assigned = shapes.assigned(statement)
        return [name for name in self.variables if name in assigned]

    def kinds_of(self, names: Sequence[str]) -> list[Kind]:
        return [self.kind(self.types[name]) for name in names]

    def current(self, names: Sequence[str]) -> list[Value]:
        pairs = zip(names, self.kinds_of(names), strict=True)
        return [
            self.cast(self.variables.get(name) or self.poison(kind), kind) for name, kind in pairs
        ]

    def arguments(self, names: Sequence[str]) -> list[Value]:
        return [*map(self.fresh, self.kinds_of(names), names)]

    def bind(self, names: Sequence[str], values: Sequence[Value]) -> None:
        self.variables.update(zip(names, values, strict=True))

    def fits_regions(self, blocks: Sequence[t.Block], is_loop: bool = False) -> bool:
        wanted = self.style.branches == "none" or self.style.branches == "loops" and not is_loop
        return wanted and all(shapes.is_closed(block, self.gotos) for block in blocks)

    # Structured control flow.

    def contained(self, block: t.Block, names: Sequence[str]) -> None:
        """Runs `block` in one block of MLIR, which takes a region of its own if it branches."""
        outer = dict(self.variables)
        with self.region() as lines:
            self.run(block)
            if branches := any(line.startswith("^") for line in lines):
                self.emit(f"scf.yield {typed(self.current(names))}")
        if not branches:
            self.emit(*lines)
            return
        self.variables = outer
        self.structured(names, "scf.execute_region", indented(lines))

    def body(
        self, names: Sequence[str], block: t.Block, end: str = "scf.yield", **bound: Value
    ) -> list[str]:
        """The lines of a region, in which the variables `bound` have new values."""
        outer, self.variables = self.variables, self.variables | bound
        with self.region() as lines:
            self.contained(block, names)
            self.emit(f"{end} {typed(self.current(names))}".strip())
        self.variables = outer
        return indented(lines)

    def structured(
        self, names: Sequence[str], header: str, lines: Sequence[str], tail: str = ""
    ) -> None:
        results = self.kinds_of(names)
        arrow = f" -> ({commas(results)})" if names else ""
        self.bind(names, self.define(results, f"{header}{arrow}{tail} {{", *lines, "}"))

    def branch(self, branch: t.If) -> None:
        condition, names = self.condition(branch.test), self.carried(branch)
        if not self.fits_regions([branch.then, branch.otherwise]):
            self.unstructured_branch(branch, condition)
            return
        lines = self.body(names, branch.then)
        if names or branch.otherwise.statements:
            lines += ["} else {", *self.body(names, branch.otherwise)]
        self.structured(names, f"scf.if {condition}", lines)

    def switch(self, switch: t.Switch) -> None:
        value, cases = self.index(switch.value), shapes.separate_cases(switch)
        if not cases or not self.fits_regions(cases):
            self.unstructured_switch(switch, value)
            return
        names, lines = self.carried(switch), []
        for position, case in enumerate(cases):
            title = "default" if position == len(cases) - 1 else f"case {position}"
            lines += [f"{title} {{", *self.body(names, case), "}"]
        results = self.kinds_of(names)
        header = f"scf.index_switch {value}" + f" -> {commas(results)}" * bool(names)
        self.bind(names, self.define(results, header, *lines))

    def loop(self, loop: t.Loop) -> None:
        if not self.fits_regions([loop.body], is_loop=True):
            self.unstructured_loop(loop)
            return
        match loop:
            case t.Loop(
                t.Op(_, "<", (t.Var() as counter, end)),
                t.Assign(place, t.Op(_, "+", (t.Const(_, step), stepped))),
                body,
                True,
            ) if counter == place == stepped and step > 0 and self.is_invariant(end, loop):
                if counter.name not in shapes.assigned(body):
                    self.counted_loop(counter, end, int(step), body)
                    return
        self.while_loop(loop)

    def is_invariant(self, expr: t.Expr, loop: t.Loop) -> bool:
        names = {each.name for each in t.walk(expr) if isinstance(each, t.Var)}
        steady = self.variables.keys() - shapes.assigned(loop)
        return names <= steady and not reads_memory(expr)

    def counted_loop(self, counter: t.Var, end: t.Expr, step: int, block: t.Block) -> None:
        start, names = self.variables[counter.name], self.carried(block)
        index, arguments = self.fresh(start.kind, counter.name), self.arguments(names)
        bound = self.affine(end) if self.style.affine and start.kind == "index" else None
        if bound and start.constant is not None:
            dialect, index = "affine", replace(index, is_affine_index=True)
            header = f"{start.constant} to {affine_bound(bound)} step {step}"
        else:
            dialect, limit = "scf", self.cast(self.value(end), start.kind)
            header = f"{start} to {limit} step {self.constant(step, start.kind)}"
        if names:
            header += f" iter_args({initialized(arguments, self.current(names))})"
        bound_names = dict(zip([counter.name, *names], [index, *arguments], strict=True))
        lines = self.body(names, block, f"{dialect}.yield", **bound_names)
        tail = "" if start.kind == "index" else f" : {start.kind}"
        self.structured(names, f"{dialect}.for {index} = {header}", lines, tail)

    def while_loop(self, loop: t.Loop) -> None:
        names, whole = self.carried(loop), t.block(loop.body, loop.step)
        starts, before, after = self.current(names), self.arguments(names), self.arguments(names)
        outer = dict(self.variables)
        with self.region() as test:
            self.bind(names, before)
            if not loop.test_first:
                self.contained(whole, names)
            self.emit(f"scf.condition({self.condition(loop.test)}) {typed(self.current(names))}")
        self.variables = outer
        rest = whole if loop.test_first else t.Block()
        body = self.body(names, rest, "scf.yield", **dict(zip(names, after, strict=True)))
        lines = [*indented(test), "} do {", f" {self.label()}({declared(after)}):", *body]
        header = f"scf.while ({initialized(before, starts)}) : ({kinds(starts)})"
        self.structured(names, header, lines)

    # Unstructured control flow.

    def targets(self, statement: t.Stmt) -> Callable[[], Target]:
        """Makes the blocks at which paths meet in `statement`."""
        is_entered = not shapes.labels(statement).isdisjoint(self.labels)
        names = list(self.variables) if is_entered else self.carried(statement)
        outer = dict(self.variables)
        return lambda: Target(self.label(), names, outer)

    def successor(self, target: Target) -> str:
        return target.label + f"({typed(self.current(target.names))})" * bool(target.names)

    def jump(self, target: Target) -> None:
        if not self.is_terminated:
            self.terminate(f"cf.br {self.successor(target)}")

    def enter(self, target: Target) -> None:
        self.jump(target)
        arguments = self.arguments(target.names)
        self.start(target.label + f"({declared(arguments)})" * bool(arguments))
        self.variables = dict(target.outer)
        self.bind(target.names, arguments)

    def here(self) -> Target:
        """A block that only the current one will branch to."""
        return Target(self.label(), [], dict(self.variables))

    def split(self, condition: Value, *targets: Target) -> None:
        self.terminate(f"cf.cond_br {condition}, {commas([*map(self.successor, targets)])}")

    def within(self, block: t.Block, exits: Mapping[type, Target]) -> None:
        outer, self.exits = self.exits, {**self.exits, **exits}
        self.run(block)
        self.exits = outer

    def unstructured_branch(self, branch: t.If, condition: Value) -> None:
        join, then = self.targets(branch)(), self.here()
        otherwise = self.here() if branch.otherwise.statements else join
        self.split(condition, then, otherwise)
        for target, block in ((then, branch.then), (otherwise, branch.otherwise)):
            if target is not join:
                self.enter(target)
                self.run(block)
                self.jump(join)
        self.enter(join)

    def unstructured_switch(self, switch: t.Switch, value: Value) -> None:
        new, flag = self.targets(switch), self.cast(value, "i32")
        join, cases = new(), [new() for _ in switch.cases]
        *others, default = map(self.successor, cases)
        table = commas([f"default: {default}", *(f"{i}: {to}" for i, to in enumerate(others))])
        self.terminate(f"cf.switch {flag} : i32, [{table}]")
        for target, case in zip(cases, switch.cases, strict=True):
            self.enter(target)
            self.within(case, {t.Break: join})
        self.enter(join)

    def unstructured_loop(self, loop: t.Loop) -> None:
        new = self.targets(loop)
        head, latch, done = new(), new(), new()
        self.enter(head)
        if loop.test_first:
            self.split(self.condition(loop.test), body := self.here(), done)
            self.enter(body)
        self.within(loop.body, {t.Break: done, t.Continue: latch})
        self.enter(latch)
        self.run(loop.step)
        if loop.test_first:
            self.jump(head)
        else:
            self.split(self.condition(loop.test), head, done)
        self.enter(done)


def initialized(arguments: Sequence[Value], starts: Sequence[Value]) -> str:
    return commas([f"{each} = {start}" for each, start in zip(arguments, starts, strict=True)])


def affine_bound(expression: str) -> str:
    operands = list(dict.fromkeys(re.findall(r"%\w+", expression)))
    body = re.sub(r"%\w+", lambda found: f"d{operands.index(found[0])}", expression)
    dimensions = commas([f"d{i}" for i in range(len(operands))])
    return f"affine_map<({dimensions}) -> ({body})>({commas(operands)})"
