"""Every derivative rule, with an independent function for its value."""

import ctypes
import math
import operator
from collections.abc import Callable

from .row import Range, Row, each, libm, scalar_shape, shaped

ANY = (-2.0, 2.0)
POSITIVE = (0.3, 3.0)
NEGATIVE = (-3.0, -0.3)
UNIT = (-0.9, 0.9)
WIDE = (-9.0, 9.0)


def bessel_j(order: int, x: float) -> float:
    """Bessel's integral, by the midpoint rule, which is exact for it to rounding."""
    angles = [math.pi * (k + 0.5) / 64 for k in range(64)]
    return sum(math.cos(order * t - x * math.sin(t)) for t in angles) / 64


def bessel_y(order: int, x: float) -> float:
    """The value from the C library; the derivative comes from differences of it."""
    function = ctypes.CDLL("libm.so.6").yn
    function.restype = ctypes.c_double
    return float(function(order, ctypes.c_double(x)))


# Each function that several dialects share: its value, then the range of each operand.
FUNCTIONS: dict[str, tuple[Callable[..., float], list[Range]]] = {
    "add": (operator.add, [ANY, ANY]),
    "sub": (operator.sub, [ANY, ANY]),
    "mul": (operator.mul, [ANY, ANY]),
    "div": (operator.truediv, [ANY, NEGATIVE]),
    "same": (operator.pos, [ANY]),
    "neg": (operator.neg, [ANY]),
    "fmod": (math.fmod, [WIDE, POSITIVE]),
    "remainder": (math.remainder, [WIDE, NEGATIVE]),
    "fma": (lambda a, b, c: a * b + c, [ANY, ANY, ANY]),
    "fmax": (max, [ANY, ANY]),
    "fmin": (min, [ANY, ANY]),
    "fmaxmag": (lambda a, b: max(a, b, key=abs), [ANY, ANY]),
    "fminmag": (lambda a, b: min(a, b, key=abs), [ANY, ANY]),
    "fdim": (lambda a, b: max(a - b, 0), [ANY, ANY]),
    "fabs": (abs, [ANY]),
    "copysign": (math.copysign, [ANY, ANY]),
    "sin": (math.sin, [WIDE]),
    "cos": (math.cos, [WIDE]),
    "tan": (math.tan, [(-1.3, 1.3)]),
    "asin": (math.asin, [UNIT]),
    "acos": (math.acos, [UNIT]),
    "atan": (math.atan, [WIDE]),
    "atan2": (math.atan2, [POSITIVE, ANY]),
    "sinh": (math.sinh, [ANY]),
    "cosh": (math.cosh, [ANY]),
    "tanh": (math.tanh, [ANY]),
    "asinh": (math.asinh, [WIDE]),
    "acosh": (math.acosh, [(1.2, 5.0)]),
    "atanh": (math.atanh, [UNIT]),
    "exp": (math.exp, [ANY]),
    "exp2": (lambda a: 2**a, [ANY]),
    "exp10": (lambda a: 10**a, [ANY]),
    "expm1": (math.expm1, [ANY]),
    "log": (math.log, [POSITIVE]),
    "log2": (math.log2, [POSITIVE]),
    "log10": (math.log10, [POSITIVE]),
    "log1p": (math.log1p, [(-0.7, 3.0)]),
    "pow": (math.pow, [POSITIVE, ANY]),
    "sqrt": (math.sqrt, [POSITIVE]),
    "rsqrt": (lambda a: a**-0.5, [POSITIVE]),
    "cbrt": (lambda a: -((-a) ** (1 / 3)), [NEGATIVE]),
    "hypot": (math.hypot, [ANY, NEGATIVE]),
    "erf": (math.erf, [ANY]),
    "erfc": (math.erfc, [ANY]),
    "floor": (math.floor, [WIDE]),
    "ceil": (math.ceil, [WIDE]),
    "trunc": (math.trunc, [WIDE]),
    "round": (round, [WIDE]),
}


def entries(names: str) -> list[tuple[str, Callable[..., float], list[Range]]]:
    """Looks up each `name=function`, or each `name` that is a function itself."""
    pairs = [entry.split("=") for entry in names.split()]
    return [(pair[0], *FUNCTIONS[pair[-1]]) for pair in pairs]


def ops(prefix: str, names: str) -> list[Row]:
    return [each(prefix + name, value, *ranges) for name, value, ranges in entries(names)]


def select(dialect: str) -> Row:
    body = f"""%less = arith.cmpf olt, %a, %b : $T
               %r = {dialect}.select %less, %b, %c : $B, $T"""
    return each(f"{dialect}.select", lambda a, b, c: b if a < b else c, ANY, ANY, ANY, body=body)


def conversions(extend: str, truncate: str) -> list[Row]:
    """Each squares its operand in another precision."""

    def square(first: str, other: str, second: str) -> str:
        return f"""%x = {first} %a : $T to {other}
                   %y = arith.mulf %x, %x : {other}
                   %r = {second} %y : {other} to $T"""

    widened, narrowed = square(extend, "$W", truncate), square(truncate, "$N", extend)
    return [
        each(extend, lambda a: a * a, ANY, body=widened, types=["f32"]),
        each(
            truncate, lambda a: a * a, ANY, body=narrowed, types=["f64"], is_single_precision=True
        ),
    ]


def with_integer(name: str, value: Callable[[float], float], integer: int, shape: str) -> Row:
    """An op whose second operand is an integer of type `shape`."""
    literal = f"$({integer})" if shape == "$I" else str(integer)
    body = f"""%n = arith.constant {literal} : {shape}
               %r = "{name}"(%a, %n) : ($T, {shape}) -> $T"""
    return each(name, value, NEGATIVE, body=body)


def intrinsic(name: str, function: str) -> Row:
    """An intrinsic that has no op of its own."""
    value, ranges = FUNCTIONS[function]
    operands, types = ", ".join(["%a", "%b"][: len(ranges)]), ", ".join(["$F"] * len(ranges))
    body = f'%r = llvm.call_intrinsic "llvm.{name}.$F"({operands}) : ({types}) -> $F'
    return shaped(f"llvm.{name}", scalar_shape(len(ranges)), value, body)


def packing(dialect: str, names: str) -> list[Row]:
    """Integer ops that put two f32 in an i64, take them out and divide them."""
    extend, truncate, left, right, both, either = (f"{dialect}.{name}" for name in names.split())
    body = f"""%shift = arith.constant 32 : i64
               %mask = arith.constant 0xffffffff : i64
               %a32 = arith.bitcast %a : f32 to i32
               %b32 = arith.bitcast %b : f32 to i32
               %a64 = {extend} %a32 : i32 to i64
               %b64 = {extend} %b32 : i32 to i64
               %high = {left} %b64, %shift : i64
               %pair = {either} %high, %a64 : i64
               %x64 = {right} %pair, %shift : i64
               %y64 = {both} %pair, %mask : i64
               %x32 = {truncate} %x64 : i64 to i32
               %y32 = {truncate} %y64 : i64 to i32
               %x = arith.bitcast %x32 : i32 to f32
               %y = arith.bitcast %y32 : i32 to f32
               %r = arith.divf %x, %y : f32"""
    return [
        Row(name, lambda a, b: b / a, [POSITIVE, ANY], body, "ss>s", types=["f32"])
        for name in (extend, truncate, left, right, both, either)
    ]


def sign_flip(name: str) -> Row:
    body = f"""%zero = arith.constant -0.0 : $F
               %sign = arith.bitcast %zero : $F to $Z
               %bits = arith.bitcast %a : $F to $Z
               %flipped = {name} %bits, %sign : $Z
               %x = arith.bitcast %flipped : $Z to $F
               %r = arith.mulf %x, %a : $F"""
    return shaped(name, "s>s", lambda a: -a * a, body)


def replaced(values: list[float], index: int, value: float) -> list[float]:
    return [*values[:index], value, *values[index + 1 :]]


def lane_of(values: list[float]) -> int:
    """The index that PICK_LANE computes."""
    return 3 if values[0] > 0 else 1


PICK_LANE = """%first = vector.extract %a[0] : $F from $V
               %zero = arith.constant 0.0 : $F
               %positive = arith.cmpf ogt, %first, %zero : $F
               %one = arith.constant 1 : i32
               %three = arith.constant 3 : i32
               %i = arith.select %positive, %three, %one : i32
               %index = arith.index_cast %i : i32 to index
            """
LANE_TWO = "%i = llvm.mlir.constant(2 : i32) : i32\n"

ARITH = [
    *ops("arith.", "addf=add subf=sub mulf=mul divf=div remf=fmod negf=neg"),
    *ops("arith.", "maximumf=fmax minimumf=fmin maxnumf=fmax minnumf=fmin"),
    *conversions("arith.extf", "arith.truncf"),
    select("arith"),
    sign_flip("arith.xori"),
    *packing("arith", "extui trunci shli shrui andi ori"),
]

MATH = [
    *ops("math.", "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"),
    *ops("math.", "exp exp2 expm1 log log2 log10 log1p powf=pow sqrt rsqrt cbrt erf erfc"),
    *ops("math.", "absf=fabs copysign fma floor ceil trunc round roundeven=round"),
    with_integer("math.fpowi", lambda a: a**3, 3, "$I"),
    with_integer("math.fpowi", lambda a: a**-2, -2, "$I"),
    each(
        "math.clampf",
        lambda a, low, high: min(max(a, low), high),
        (-4, 4),
        NEGATIVE,
        POSITIVE,
    ),
    each(
        "math.sincos",
        math.tan,
        UNIT,
        body="%sin, %cos = math.sincos %a : $T\n %r = arith.divf %sin, %cos : $T",
    ),
]

LLVM = [
    *ops("llvm.", "fadd=add fsub=sub fmul=mul fdiv=div frem=fmod fneg=neg freeze=same"),
    *conversions("llvm.fpext", "llvm.fptrunc"),
    select("llvm"),
    sign_flip("llvm.xor"),
    shaped(
        "llvm.intr.frexp",
        "s>s",
        lambda a: math.frexp(a)[0],
        """%both = "llvm.intr.frexp"(%a) : ($F) -> !llvm.struct<($F, i32)>
           %r = llvm.extractvalue %both[0] : !llvm.struct<($F, i32)>""",
    ),
    shaped(
        "llvm.modf",
        "s>s",
        lambda a: math.modf(a)[0] * (1 + math.modf(a)[1]),
        """%both = llvm.call_intrinsic "llvm.modf.$F"(%a) : ($F) -> !llvm.struct<($F, $F)>
           %rest = llvm.extractvalue %both[0] : !llvm.struct<($F, $F)>
           %whole = llvm.extractvalue %both[1] : !llvm.struct<($F, $F)>
           %r = math.fma %rest, %whole, %rest : $F""",
    ),
    *packing("llvm", "zext trunc shl lshr and or"),
    intrinsic("maximumnum", "fmax"),
    intrinsic("minimumnum", "fmin"),
    intrinsic("canonicalize", "same"),
    intrinsic("arithmetic.fence", "same"),
    *ops("llvm.intr.", "sin cos tan asin acos atan atan2 sinh cosh tanh"),
    *ops("llvm.intr.", "exp exp2 exp10 log log2 log10 pow sqrt fabs copysign fma fmuladd=fma"),
    *ops("llvm.intr.", "maxnum=fmax minnum=fmin maximum=fmax minimum=fmin"),
    *ops("llvm.intr.", "floor ceil trunc round roundeven=round rint=round nearbyint=round"),
    with_integer("llvm.intr.powi", lambda a: a**3, 3, "i32"),
    with_integer("llvm.intr.powi", lambda a: 1, 0, "i32"),
    shaped(
        "llvm.intr.ldexp",
        "s>s",
        lambda a: a / 8,
        '%n = arith.constant -3 : i32\n %r = "llvm.intr.ldexp"(%a, %n) : ($F, i32) -> $F',
    ),
    each(
        "llvm.intr.sincos",
        math.tan,
        UNIT,
        body="""%both = "llvm.intr.sincos"(%a) : ($T) -> !llvm.struct<($T, $T)>
                %sin = llvm.extractvalue %both[0] : !llvm.struct<($T, $T)>
                %cos = llvm.extractvalue %both[1] : !llvm.struct<($T, $T)>
                %r = llvm.fdiv %sin, %cos : $T""",
    ),
]


def llvm_reduction(kind: str, value: Callable[..., float], shape: str) -> Row:
    name = f"llvm.intr.vector.reduce.{kind}"
    operands = "(%a, %b) : ($F, $V)" if shape == "sv>s" else "(%a) : ($V)"
    return shaped(name, shape, value, f'%r = "{name}"{operands} -> $F')


def lane_accesses(index: str, lane: Callable[[list[float]], int]) -> list[Row]:
    extract = index + "%r = llvm.extractelement %a[%i : i32] : $V"
    insert = index + "%r = llvm.insertelement %b, %a[%i : i32] : $V"
    return [
        shaped("llvm.extractelement", "v>s", lambda a: a[lane(a)], extract),
        shaped("llvm.insertelement", "vs>v", lambda a, b: replaced(a, lane(a), b), insert),
    ]


# The select keeps the extractions from folding away. Where a < b, c replaces a.
AGGREGATE = """%empty = llvm.mlir.zero : !record
               %half = llvm.insertvalue %a, %empty[1, 1] : !record
               %full = llvm.insertvalue %b, %half[2] : !record
               %changed = llvm.insertvalue %c, %full[1, 1] : !record
               %less = llvm.fcmp "olt" %a, %b : $F
               %either = llvm.select %less, %changed, %full : i1, !record
               %x = llvm.extractvalue %either[1, 1] : !record
               %y = llvm.extractvalue %either[2] : !record
               %r = llvm.fmul %x, %y : $F
            """.replace("!record", "!llvm.struct<(i32, array<2 x $F>, $F)>")

LLVM_AGGREGATES = [
    llvm_reduction("fadd", lambda a, b: a + sum(b), "sv>s"),
    llvm_reduction("fmul", lambda a, b: a * math.prod(b), "sv>s"),
    llvm_reduction("fmax", max, "v>s"),
    llvm_reduction("fmin", min, "v>s"),
    llvm_reduction("fmaximum", max, "v>s"),
    llvm_reduction("fminimum", min, "v>s"),
    *lane_accesses(LANE_TWO, lambda a: 2),
    *lane_accesses(PICK_LANE, lane_of),
    shaped(
        "llvm.shufflevector",
        "vv>v",
        lambda a, b: [b[1], a[2], a[2], b[3]],
        "%r = llvm.shufflevector %a, %b [5, 2, 2, 7] : $V",
    ),
    *(
        shaped(name, "sss>s", lambda a, b, c: b * (c if a < b else a), AGGREGATE)
        for name in ("llvm.insertvalue", "llvm.extractvalue")
    ),
    shaped(
        "llvm.bitcast",
        "v>v",
        lambda a: [x * x for x in a],
        """%bits = llvm.bitcast %a : $V to vector<4x$Z>
           %same = llvm.bitcast %bits : vector<4x$Z> to $V
           %r = llvm.fmul %same, %a : $V""",
    ),
    shaped(
        "arith.bitcast",
        "s>s",
        lambda a: a * a,
        """%bits = arith.bitcast %a : $F to $Z
           %same = arith.bitcast %bits : $Z to $F
           %r = arith.mulf %same, %a : $F""",
    ),
]


def vector_reduction(kind: str, value: Callable[[list[float]], float]) -> list[Row]:
    op = f"%r = vector.reduction <{kind}>"
    return [
        shaped("vector.reduction", "v>s", value, f"{op}, %a : $V into $F"),
        shaped(
            "vector.reduction", "vs>s", lambda a, b: value([*a, b]), f"{op}, %a, %b : $V into $F"
        ),
    ]


VECTOR = [
    shaped("vector.broadcast", "s>v", lambda a: [a] * 4, "%r = vector.broadcast %a : $F to $V"),
    shaped("vector.extract", "v>s", lambda a: a[2], "%r = vector.extract %a[2] : $F from $V"),
    shaped(
        "vector.extract",
        "v>s",
        lambda a: a[lane_of(a)],
        PICK_LANE + "%r = vector.extract %a[%index] : $F from $V",
    ),
    shaped(
        "vector.insert",
        "vs>v",
        lambda a, b: replaced(a, 2, b),
        "%r = vector.insert %b, %a[2] : $F into $V",
    ),
    shaped(
        "vector.insert",
        "vs>v",
        lambda a, b: replaced(a, lane_of(a), b),
        PICK_LANE + "%r = vector.insert %b, %a[%index] : $F into $V",
    ),
    shaped(
        "vector.from_elements",
        "sss>v",
        lambda a, b, c: [c, a, b, a],
        "%r = vector.from_elements %c, %a, %b, %a : $V",
    ),
    shaped(
        "vector.fma",
        "vvv>v",
        lambda a, b, c: [a[i] * b[i] + c[i] for i in range(4)],
        "%r = vector.fma %a, %b, %c : $V",
    ),
    shaped(
        "vector.shuffle",
        "vv>v",
        lambda a, b: [b[1], a[2], a[2], b[3]],
        "%r = vector.shuffle %a, %b [5, 2, 2, 7] : $V, $V",
    ),
    shaped(
        "vector.shape_cast",
        "v>s",
        lambda a: a[2] * a[1],
        """%matrix = vector.shape_cast %a : $V to vector<2x2x$F>
           %lower = vector.extract %matrix[1, 0] : $F from vector<2x2x$F>
           %upper = vector.extract %matrix[0, 1] : $F from vector<2x2x$F>
           %r = arith.mulf %lower, %upper : $F""",
    ),
    shaped(
        "vector.bitcast",
        "v>s",
        lambda a: a[3] * a[3],
        """%bits = vector.bitcast %a : $V to vector<4x$Z>
           %lane = vector.extract %bits[3] : $Z from vector<4x$Z>
           %last = arith.bitcast %lane : $Z to $F
           %r = arith.mulf %last, %last : $F""",
    ),
    *vector_reduction("add", sum),
    *vector_reduction("mul", math.prod),
    *vector_reduction("maxnumf", max),
    *vector_reduction("minnumf", min),
    *vector_reduction("maximumf", max),
    *vector_reduction("minimumf", min),
]

LIBM = [
    *(
        libm(name, value, *ranges)
        for name, value, ranges in entries(
            """sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh
               exp exp2 exp10 expm1 log log2 log10 log1p pow sqrt cbrt hypot erf erfc
               fabs fmax fmin fdim fmod remainder fma copysign
               floor ceil trunc round rint=round nearbyint=round
               drem=remainder nextup=same nextdown=same fmaxmag fminmag
               fmaximum=fmax fminimum=fmin fmaximum_num=fmax fminimum_num=fmin
               fmaximum_mag=fmaxmag fminimum_mag=fminmag
               fmaximum_mag_num=fmaxmag fminimum_mag_num=fminmag"""
        )
    ),
    libm("ldexp", lambda a: a * 8, ANY, integer=3),
    libm("scalbn", lambda a: a / 4, ANY, integer=-2),
    libm("scalbln", lambda a: a * 2, ANY, integer=1, integer_type="i64"),
    libm("lgamma", math.lgamma, (0.1, 30.0)),
    libm("gamma", math.lgamma, (0.1, 30.0)),
    libm("tgamma", math.gamma, (-2.8, -2.2)),
    libm("j0", lambda a: bessel_j(0, a), WIDE),
    libm("j1", lambda a: bessel_j(1, a), WIDE),
    libm("jn", lambda a: bessel_j(3, a), WIDE, integer=3, integer_first=True),
    libm("y0", lambda a: bessel_y(0, a), POSITIVE),
    libm("y1", lambda a: bessel_y(1, a), POSITIVE),
    libm("yn", lambda a: bessel_y(2, a), POSITIVE, integer=2, integer_first=True),
    libm("nextafter", lambda a, b: a, ANY, ANY),
    libm("nexttoward", lambda a: a, ANY, integer=9, integer_type="f80"),
]

GROUPS = {
    "arith": ARITH,
    "math": MATH,
    "llvm": LLVM + LLVM_AGGREGATES,
    "vector": VECTOR,
    "libm": LIBM,
}
