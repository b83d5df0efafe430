"""The ops of the vector dialect that work on values."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from .arrays import KINDS, array, combined, updated
from .case import Case, flat, grouped

POSITIVE = (0.3, 3.0)


def vectors(signature: str) -> str:
    """In "2x3, s -> 0", 2x3 and 0 are the shapes of vectors of f64, and s is a scalar."""

    def spell(shape: str) -> str:
        if "f" in shape:
            return shape if "<" in shape or "x" not in shape else f"vector<{shape}>"
        return {"s": "f64", "0": "vector<f64>"}.get(shape, f"vector<{shape}xf64>")

    return " -> ".join(", ".join(map(spell, side.split(", "))) for side in signature.split(" -> "))


def case(op: str, signature: str, reference: Callable[..., Any], text: str, **rest: Any) -> Case:
    """`text` is a body, or else what follows the name of the op."""
    body = text if "%r" in text else f"%r = vector.{op} {text}"
    return Case(f"vector.{op}", vectors(signature), reference, body, **rest)


MOVES = [
    case("broadcast", "s -> 2x3", lambda a: [[a] * 3] * 2, "%a : $A to $R"),
    case("broadcast", "s -> 0", lambda a: a, "%a : $A to $R"),
    case("broadcast", "0 -> 3", lambda a: [a] * 3, "%a : $A to $R"),
    case("broadcast", "3 -> 2x3", lambda a: [a, a], "%a : $A to $R"),
    case(
        "broadcast",
        "2x1 -> 2x2x3",
        lambda a: array([2, 2, 3], lambda i, j, k: a[j][0]),
        "%a : $A to $R",
    ),
    case(
        "transpose",
        "2x3x2 -> 3x2x2",
        lambda a: array([3, 2, 2], lambda i, j, k: a[k][i][j]),
        "%a, [1, 2, 0] : $A to $R",
    ),
    case("shape_cast", "2x3 -> 3x2", lambda a: grouped(flat(a), [3, 2]), "%a : $A to $R"),
    case("extract", "2x2x3 -> 3", lambda a: a[1][0], "%a[1, 0] : $R from $A"),
    case("extract", "0 -> s", lambda a: a, "%a[] : $R from $A"),
    case("extract", "2x3 -> 3", lambda a, i: a[i], "%a[%i] : $R from $A", takes_run=True),
    case("extract", "2x3 -> s", lambda a, i: a[i][2], "%a[%i, %k] : $R from $A", takes_run=True),
    case("insert", "3, 2x3 -> 2x3", lambda a, b: [b[0], a], "%a, %b[1] : $A into $B"),
    case(
        "insert",
        "s, 2x3 -> 2x3",
        lambda a, b, i: updated(b, {(i, 2): a}),
        "%a, %b[%i, %k] : $A into $B",
        takes_run=True,
    ),
    case(
        "extract_strided_slice",
        "3x3x2 -> 2x1x2",
        lambda a: [row[2:] for row in a[1:]],
        "%a {offsets = [1, 2], sizes = [2, 1], strides = [1, 1]} : $A to $R",
    ),
    case(
        "insert_strided_slice",
        "2, 2x4 -> 2x4",
        lambda a, b: updated(b, {(1, 1): a[0], (1, 2): a[1]}),
        "%a, %b {offsets = [1, 1], strides = [1]} : $A into $B",
    ),
    case(
        "interleave",
        "2x2, 2x2 -> 2x4",
        lambda a, b: array([2, 4], lambda i, j: (b if j % 2 else a)[i][j // 2]),
        "%a, %b : $A -> $R",
    ),
    case("interleave", "0, 0 -> 2", lambda a, b: [a, b], "%a, %b : $A -> $R"),
    case(
        "deinterleave",
        "2x4 -> 2x2",
        lambda a: array([2, 2], lambda i, j: a[i][2 * j] / a[i][2 * j + 1]),
        "%even, %odd = vector.deinterleave %a : $A -> $R\n %r = arith.divf %even, %odd : $R",
        ranges=[POSITIVE],
    ),
    case(
        "shuffle", "2x2, 1x2 -> 3x2", lambda a, b: [a[1], b[0], a[1]], "%a, %b [1, 2, 1] : $A, $B"
    ),
    case("shuffle", "0, 0 -> 3", lambda a, b: [b, a, b], "%a, %b [1, 0, 1] : $A, $B"),
    case("from_elements", "s, s -> 2x2", lambda a, b: [[a, b], [b, b]], "%a, %b, %b, %b : $R"),
    case(
        "to_elements",
        "2x2 -> s",
        lambda a: a[0][1] * a[1][0],
        "%e:4 = vector.to_elements %a : $A\n %r = arith.mulf %e#1, %e#2 : f64",
    ),
    case(
        "fma",
        "2x2, 2x2, 2x2 -> 2x2",
        lambda a, b, c: array([2, 2], lambda i, j: a[i][j] * b[i][j] + c[i][j]),
        "%a, %b, %c : $A",
    ),
    case(
        "step",
        "3 -> 3",
        lambda a: [k * x for k, x in enumerate(a)],
        """%steps = vector.step : vector<3xindex>
           %whole = arith.index_cast %steps : vector<3xindex> to vector<3xi32>
           %factors = arith.sitofp %whole : vector<3xi32> to $A
           %r = arith.mulf %factors, %a : $A""",
    ),
    case(
        "constant_mask",
        "2x3, 2x3 -> 2x3",
        lambda a, b: array([2, 3], lambda i, j: (a if i < 1 and j < 2 else b)[i][j] ** 2),
        """%mask = vector.constant_mask [1, 2] : vector<2x3xi1>
           %either = arith.select %mask, %a, %b : vector<2x3xi1>, $A
           %r = arith.mulf %either, %either : $A""",
    ),
    # The lanes that are dropped have an infinite slope.
    case(
        "transpose",
        "2 -> 1x2",
        lambda a: [[math.sqrt(x) for x in a]],
        """%column = vector.shape_cast %a : $A to vector<2x1xf64>
           %wide = vector.broadcast %column : vector<2x1xf64> to vector<2x2xf64>
           %factors = arith.constant dense<[[0.0, 1.0], [0.0, 1.0]]> : vector<2x2xf64>
           %some = arith.mulf %wide, %factors : vector<2x2xf64>
           %roots = math.sqrt %some : vector<2x2xf64>
           %turned = vector.transpose %roots, [1, 0] : vector<2x2xf64> to vector<2x2xf64>
           %r = vector.extract_strided_slice %turned
               {offsets = [1], sizes = [1], strides = [1]} : vector<2x2xf64> to $R""",
        ranges=[POSITIVE],
    ),
]


def reductions(kind: str) -> Iterator[Case]:
    yield case(
        "multi_reduction",
        "2x2x3, 2 -> 2",
        lambda a, b: [combined(kind, [b[j], *a[0][j], *a[1][j]]) for j in range(2)],
        f"<{kind}>, %a, %b [0, 2] : $A to $R",
    )
    yield case(
        "multi_reduction",
        "2x2, s -> s",
        lambda a, b: combined(kind, [b, *flat(a)]),
        f"<{kind}>, %a, %b [0, 1] : $A to $R",
    )


def masked_reductions(kind: str) -> Iterator[Case]:
    yield case(
        "mask",
        "2x3, 2 -> 2",
        lambda a, b: [combined(kind, [b[i], *a[i][:2]]) for i in range(2)],
        f"""%mask = vector.create_mask %k, %k : vector<2x3xi1>
            %r = vector.mask %mask {{ vector.multi_reduction <{kind}>, %a, %b [1] : $A to $R }}
                : vector<2x3xi1> -> $R""",
    )
    yield case(
        "mask",
        "3 -> s",
        lambda a: combined(kind, a[:2]),
        f"""%mask = vector.create_mask %k : vector<3xi1>
            %r = vector.mask %mask {{ vector.reduction <{kind}>, %a : $A into $R }}
                : vector<3xi1> -> $R""",
    )


def scans(kind: str) -> Iterator[Case]:
    text = f"""%r, %total = vector.scan <{kind}>, %a, %b
                   {{inclusive = INCLUSIVE, reduction_dim = 1 : i64}} : $A, $B"""
    yield case(
        "scan",
        "2x3, 2 -> 2x3",
        lambda a, b: array([2, 3], lambda i, j: combined(kind, a[i][: j + 1])),
        text.replace("INCLUSIVE", "true"),
    )
    yield case(
        "scan",
        "2x3, 2 -> 2x3",
        lambda a, b: array([2, 3], lambda i, j: combined(kind, [b[i], *a[i][:j]])),
        text.replace("INCLUSIVE", "false"),
    )


REDUCTIONS = [
    *(each for kind in KINDS for each in reductions(kind)),
    *(each for kind in ("add", "mul", "maximumf", "minnumf") for each in masked_reductions(kind)),
    *(each for kind in ("add", "mul", "maxnumf") for each in scans(kind)),
    case("reduction", "0, s -> s", operator.mul, "<mul>, %a, %b : $A into $R"),
    # A product that is zero still has a slope in the factor that makes it so.
    case(
        "multi_reduction",
        "2x2, 2 -> 2",
        lambda a, b: [a[0][i] * a[1][i] * b[i] for i in range(2)],
        "<mul>, %a, %b [0] : $A to $R",
        ranges=[POSITIVE, (0, 0)],
    ),
    # Each lane ties with itself.
    case(
        "multi_reduction",
        "2 -> 2",
        lambda a: a,
        """%rows = vector.broadcast %a : $A to vector<3x2xf64>
           %r = vector.multi_reduction <maximumf>, %rows, %a [0] : vector<3x2xf64> to $R""",
    ),
]

SIZES = {"b": 2, "i": 2, "j": 3, "k": 2, "l": 2}


def contraction(formula: str, kind: str = "add", narrow: str = "f64", mask: str = "") -> Case:
    """`formula` is as for einsum. The dimension that `mask` names has just one lane."""
    operands, result = formula.split("->")
    terms = [*operands.split(","), result]
    letters = sorted(set("".join(terms)))

    def reference(a: Any, b: Any, c: Any) -> Any:
        def element(*position: int) -> Any:
            def at(values: Any, term: str, point: dict[str, int]) -> Any:
                return at(values[point[term[0]]], term[1:], point) if term else values

            fixed = dict(zip(result, position, strict=True))
            ranges = [[fixed[d]] if d in fixed else range(SIZES[d]) for d in letters]
            points = (dict(zip(letters, p, strict=True)) for p in itertools.product(*ranges))
            products = [at(a, terms[0], p) * at(b, terms[1], p) for p in points if not p.get(mask)]
            return combined(kind, [at(c, result, fixed), *products])

        return array([SIZES[d] for d in result], element)

    def shape(term: str, element: str) -> str:
        return "x".join([*(str(SIZES[d]) for d in term), element])

    maps = (f"affine_map<({', '.join(letters)}) -> ({', '.join(term)})>" for term in terms)
    iterators = ('"parallel"' if d in result else '"reduction"' for d in letters)
    op = f"""vector.contract {{indexing_maps = [{", ".join(maps)}], kind = #vector.kind<{kind}>,
                               iterator_types = [{", ".join(iterators)}]}}
                 %a, %b, %c : $A, $B into $R"""
    body = f"%r = {op}"
    if mask:
        bounds = ", ".join("%c1" if d == mask else "%c4" for d in letters)
        flags = f"vector<{shape(''.join(letters), 'i1')}>"
        body = f"""%mask = vector.create_mask {bounds} : {flags}
                   %r = vector.mask %mask {{ {op} }} : {flags} -> $R"""
    wide = shape(result, "f64")
    signature = f"{shape(terms[0], narrow)}, {shape(terms[1], narrow)}, {wide} -> {wide}"
    return case("contract", signature, reference, body)


PRODUCTS = [
    *map(contraction, ["ik,kj->ij", "ki,jk->ji", "ik,k->i", "k,kj->j", "j,j->", "jk,kj->"]),
    *map(contraction, ["bik,bkj->bij", "ikl,ljk->ij", "ik,ik->i", "ikl,k->i"]),
    contraction("ik,kj->ij", narrow="f32"),
    contraction("ik,k->i", narrow="f16"),
    contraction("ik,kj->ij", "maxnumf"),
    contraction("ik,kj->ij", "mul"),
    contraction("ik,kj->ij", mask="k"),
    contraction("ik,k->i", "minimumf", mask="k"),
    case(
        "outerproduct",
        "2, 3 -> 2x3",
        lambda a, b: [[x * y for y in b] for x in a],
        "%a, %b : $A, $B",
    ),
    case(
        "outerproduct",
        "2, 3, 2x3 -> 2x3",
        lambda a, b, c: array([2, 3], lambda i, j: a[i] * b[j] + c[i][j]),
        "%a, %b, %c : $A, $B",
    ),
    case(
        "outerproduct",
        "3, s, 3 -> 3",
        lambda a, b, c: [x * b + z for x, z in zip(a, c, strict=True)],
        "%a, %b, %c : $A, $B",
    ),
    case(
        "outerproduct",
        "2, 2, 2x2 -> 2x2",
        lambda a, b, c: array([2, 2], lambda i, j: max(a[i] * b[j], c[i][j])),
        "%a, %b, %c {kind = #vector.kind<maximumf>} : $A, $B",
    ),
    case(
        "outerproduct",
        "2, 3, 2x3 -> 2x3",
        lambda a, b, c: array([2, 3], lambda i, j: (j < 2) * a[i] * b[j] + c[i][j]),
        """%mask = vector.create_mask %k, %k : vector<2x3xi1>
           %r = vector.mask %mask { vector.outerproduct %a, %b, %c : $A, $B }
               : vector<2x3xi1> -> $R""",
    ),
]
