"""How the types of C++ hold their numbers. runtime/layouts.h has a copy for each layout."""

import math
from dataclasses import dataclass

from .._declaration import format_shape
from .._extent import Extent
from .debug_types import RECORDS, Metadata, Node
from .matching import generic_count

Shape = tuple[Extent, ...]
Pattern = tuple[int | None, ...]
"""The natural shape of a type. None stands for any extent."""

EIGEN_PLAIN = ("Eigen::Matrix", "Eigen::Array")
EIGEN_BASES = ("Eigen::MatrixBase", "Eigen::ArrayBase", "Eigen::DenseBase", "Eigen::EigenBase")


@dataclass(frozen=True)
class Numbers:
    """Its memory is nothing but numbers of one kind."""

    dtype: str
    pattern: tuple[int, ...] = ()
    code = "::enzyme_mlir::Numbers"

    def fits(self, shape: Shape) -> bool:
        counts = tuple(generic_count([extent]) for extent in shape)
        if len(shape) == len(self.pattern):
            return counts == self.pattern
        return generic_count(shape) == math.prod(self.pattern)

    def fit_repeated(self, shape: Shape) -> bool:
        """No object may reach from one index of the first axis into the next."""
        count = generic_count(shape[1:] if len(shape) > 1 else shape) or 0
        return count % math.prod(self.pattern) == 0 or self.fits(shape)


@dataclass(frozen=True)
class Sequence:
    """Adjacent elements. Those that are `Numbers` take all axes, and others the first."""

    element: "Layout"
    length: int | None = None
    is_view: bool = False

    @property
    def dtype(self) -> str:
        return self.element.dtype

    @property
    def pattern(self) -> Pattern:
        return (self.length, *self.element.pattern)

    @property
    def code(self) -> str:
        kind = "Sequence" if self.length is None or self.is_view else "Items"
        return f"::enzyme_mlir::{kind}<{self.element.code}>"

    def fits(self, shape: Shape) -> bool:
        element = self.element
        if not isinstance(element, Numbers):
            return bool(shape) and has_extent(shape[0], self.length) and element.fits(shape[1:])
        if self.length is None:
            return bool(shape) and element.fit_repeated(shape)
        return Numbers(self.dtype, (self.length, *element.pattern)).fits(shape)


@dataclass(frozen=True)
class Dense:
    """A matrix or array of Eigen."""

    scalar: Numbers
    rows: int | None
    columns: int | None
    is_row_major: bool
    code = "::enzyme_mlir::Dense"

    @property
    def dtype(self) -> str:
        return self.scalar.dtype

    @property
    def as_vector(self) -> Sequence | None:
        if 1 not in (self.rows, self.columns):
            return None
        return Sequence(self.scalar, self.rows if self.columns == 1 else self.columns)

    @property
    def pattern(self) -> Pattern:
        vector = self.as_vector
        return vector.pattern if vector else (self.rows, self.columns, *self.scalar.pattern)

    def fits(self, shape: Shape) -> bool:
        if vector := self.as_vector:
            return vector.fits(shape)
        extents = map(has_extent, shape, (self.rows, self.columns))
        return len(shape) == len(self.pattern) and all(extents) and self.scalar.fits(shape[2:])


Layout = Numbers | Sequence | Dense


def has_extent(extent: Extent, wanted: int | None) -> bool:
    return wanted is None or generic_count([extent]) == wanted


def fixed_shape(pattern: Pattern) -> tuple[int, ...] | None:
    known = tuple(extent for extent in pattern if extent is not None)
    return known if len(known) == len(pattern) else None


def format_pattern(pattern: Pattern) -> str:
    letters = iter("nmkpqr" * len(pattern))
    return f"[{', '.join(next(letters) if e is None else str(e) for e in pattern)}]"


def needs_shape(pattern: Pattern, shape: Shape) -> str:
    """Ends a message about a type."""
    wanted = f"needs a shape like {format_pattern(pattern)}" if pattern else "is one number"
    return f"which {wanted}, but is declared as {format_shape(shape) or 'a scalar'}"


def needs_results(patterns: list[Pattern]) -> str:
    """Ends a message about the type of one of these results."""
    shapes = ", ".join(map(format_pattern, patterns))
    return f"which does not tell its shape; end the declaration like '-> {shapes}'"


def repeat(element: Layout | None, length: int | None) -> Layout | None:
    if isinstance(element, Numbers) and length is not None:
        return Numbers(element.dtype, (length, *element.pattern)) if length else None
    return element and Sequence(element, length)


class Types(Metadata):
    """Debug types with the templates of the standard library and of Eigen."""

    def template(self, node: Node) -> str:
        """As `std::vector`, without the namespaces in between."""
        scope, outermost = self.node(node.get("scope")), ""
        while scope:
            scope, outermost = self.node(scope.get("scope")), scope.get("name", "")
        return f"{outermost}::{node.get('name', '').partition('<')[0]}"

    def instance(self, node: Node) -> str:
        """Its template, unless the debug information leaves out the arguments."""
        return self.template(node) if self.items(node.get("templateParams")) else ""

    def canonical(self, reference: str | None) -> str | None:
        """Behind typedefs and members."""
        while (node := self.node(reference)).get("tag") in ("typedef", "member"):
            reference = node.get("baseType")
        return reference

    def arguments(self, node: Node) -> list[Node]:
        """Of a template. A pack gives its elements."""
        found: list[Node] = []
        for argument in map(self.node, self.items(node.get("templateParams"))):
            is_pack = argument.get("tag") == "GNU_template_parameter_pack"
            found += map(self.node, self.items(argument["value"])) if is_pack else [argument]
        return found

    def layout(self, reference: str | None) -> Layout | None:
        """None if Python cannot make one. A view is none, since it owns no memory."""
        node, _ = self.strip(reference)
        if node.get("tag") == "array_type":
            return self.array(node)
        if node.get("tag") in RECORDS:
            name, arguments = self.instance(node), self.arguments(node)
            if name in ("std::vector", "std::valarray"):
                return repeat(self.layout(arguments[0]["type"]), None)
            if name in ("std::array", "std::complex"):
                length = extent_of(arguments[1]) if arguments[1:] else 2
                return repeat(self.layout(arguments[0]["type"]), length)
            if name in EIGEN_PLAIN:
                return simplest(self.dense(node))
            if name in EIGEN_BASES:
                return self.layout(arguments[0]["type"])
            # The order of their memory is not that of their indices.
            if name in ("std::tuple", "Eigen::Transform"):
                return None
        scalars = self.scalars(reference)
        return scalars and Numbers(scalars[0], (scalars[1],) if scalars[1] > 1 else ())

    def array(self, node: Node) -> Layout | None:
        layout = self.layout(node.get("baseType"))
        for item in reversed(self.items(node.get("elements"))):
            count = self.node(item).get("count", "")
            layout = repeat(layout, int(count)) if count.isdigit() else None
        return layout

    def dense(self, node: Node) -> Dense | None:
        if self.instance(node) not in EIGEN_PLAIN:
            return None
        element, rows, columns, options = self.arguments(node)[:4]
        scalar = self.layout(element["type"])
        if not isinstance(scalar, Numbers):
            return None
        return Dense(scalar, extent_of(rows), extent_of(columns), bool(value_of(options) & 1))


def simplest(dense: Dense | None) -> Layout | None:
    """A vector of a fixed size is plain numbers."""
    vector = dense and dense.as_vector
    return repeat(vector.element, vector.length) if vector and vector.length else dense


def value_of(argument: Node) -> int:
    return int(argument["value"].split()[-1])


def extent_of(argument: Node) -> int | None:
    """Eigen and `std::span` both write a dynamic extent as -1."""
    return value_of(argument) if value_of(argument) >= 0 else None
