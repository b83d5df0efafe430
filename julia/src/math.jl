# Base computes its math functions from the bits of their arguments, and with shortcuts such as
# `x == 1 && return 1`. The derivative of that code is not that of the function.

const Float = Union{Float32,Float64}

c_name(name, ::Type{Float64}) = "extern $name"
c_name(name, ::Type{Float32}) = "extern $(name)f"

"Calls a function of the C library, or of `PRELUDE`, in the precision of its first argument."
@generated function c_call(::Val{name}, x::T, rest...) where {name,T}
    values = [:(rest[$i]) for i in eachindex(rest)]
    return :(ccall($(c_name(name, T)), llvmcall, $T, ($T, $(rest...)), x, $(values...)))
end

# Each function of libm, with the arguments for which Julia throws.
for (f, is_outside) in (
    :exp => false, :exp2 => false, :exp10 => false, :expm1 => false, :cbrt => false,
    :log => :(x < 0), :log2 => :(x < 0), :log10 => :(x < 0), :log1p => :(x < -1),
    :sin => :(isinf(x)), :cos => :(isinf(x)), :tan => :(isinf(x)),
    :asin => :(abs(x) > 1), :acos => :(abs(x) > 1), :atan => false,
    :sinh => false, :cosh => false, :tanh => false,
    :asinh => false, :acosh => :(x < 1), :atanh => :(abs(x) > 1),
)
    @eval @overlay Base.$f(x::Float) = $is_outside ? fail_like($f, x) : c_call($(Val(f)), x)
end

@overlay Base.FastMath.exp_fast(x::Float) = exp(x)
@overlay Base.FastMath.exp2_fast(x::Float) = exp2(x)
@overlay Base.FastMath.exp10_fast(x::Float) = exp10(x)
@overlay Base.sincos(x::Float) = isinf(x) ? fail_like(sincos, x) : (sin(x), cos(x))
@overlay Base.sincospi(x::Float) = (sinpi(x), cospi(x))
@overlay Base.atan(y::T, x::T) where {T<:Float} = c_call(Val(:atan2), y, x)
@overlay Base.hypot(x::T, y::T) where {T<:Float} = c_call(Val(:hypot), x, y)
@overlay Base.hypot(x::T, y::T, z::T, more::T...) where {T<:Float} = hypot(hypot(x, y), z, more...)
@overlay Base.rem(x::T, y::T) where {T<:Float} = c_call(Val(:fmod), x, y)
@overlay Base.fma(x::T, y::T, z::T) where {T<:Float} = Core.Intrinsics.fma_float(x, y, z)
@overlay Base.ldexp(x::Float, n::Integer) = c_call(Val(:ldexp), x, clamp(n, Cint))

@overlay Base.:^(x::T, y::T) where {T<:Float} =
    x < 0 && isfinite(y) && !isinteger(y) ? fail_like(^, x, y) : c_call(Val(:pow), x, y)

@overlay function Base.:^(x::T, n::Integer) where {T<:Float}
    # Repeated products are faster, but lose about a bit each.
    -8 <= n <= 8 && return T(Base.FastMath.pow_fast(Float64(x), n % Int32))
    return T(c_call(Val(:pow), Float64(x), Float64(n)))
end

"`x`, without its derivative."
frozen(x) = x
@overlay frozen(x::Float) = c_call(Val(:enzyme_julia_frozen), x)
@overlay frozen(z::Complex) = Complex(frozen(real(z)), frozen(imag(z)))

"`value`, to whose derivative is added that of `x` times the constant `slope`."
along(slope, x, value) = value
@overlay along(slope::Real, x::Float, value::T) where {T<:Float} =
    c_call(Val(:enzyme_julia_along), T(slope), T(x), value)
@overlay along(slope::Complex, z::Union{Float,Complex}, value::Complex) = Complex(
    along(real(slope), real(z), along(-imag(slope), imag(z), real(value))),
    along(imag(slope), real(z), along(real(slope), imag(z), imag(value))))

"Calls Base's own method of `f` from the overlay that hides it."
function original end

function keep_original(f, types...)
    names = [Symbol(:x, i) for i in eachindex(types)]
    parameters = [:($name::$type) for (name, type) in zip(names, types)]
    @eval @inline original(::typeof($f), $(parameters...)) =
        invoke($f, $(which(f, types)), $(names...))
end

"Lets `f` keep its value `y` at `x`, and gives it the derivative `slope`."
function define_slope(f, T, slope)
    keep_original(f, T)
    @eval @overlay function (::typeof($f))(active::$T)
        x = frozen(active)
        y = original($f, x)
        return along($slope, active, y)
    end
end

for T in (Float32, Float64)
    for (f, slope) in (
        sinpi => :(π * original(cospi, x)), cospi => :(-original(sinpi, x) * π),
        tanpi => :(π * (1 + y^2)), sinc => :(cosc(x)),
        sind => :(deg2rad(original(cosd, x))), cosd => :(-deg2rad(original(sind, x))),
        tand => :(deg2rad(1 + y^2)), mod2pi => 1, nextfloat => 1, prevfloat => 1, eps => 0,
        significand => :(y / x),
    )
        define_slope(f, T, slope)
    end
    for (f, slope) in (
        exp => :y, expm1 => :(y + 1), exp2 => :(y * log(2)), exp10 => :(y * log(10)),
        log => :(inv(x)), log1p => :(inv(1 + x)), sqrt => :(inv(2y)),
        sin => :(original(cos, x)), cos => :(-original(sin, x)), tan => :(1 + y^2),
        sinh => :(original(cosh, x)), cosh => :(original(sinh, x)), tanh => :(1 - y^2),
        asin => :(inv(original(cos, y))), acos => :(-inv(original(sin, y))),
        atan => :(inv(1 + x^2)), asinh => :(inv(original(cosh, y))),
        acosh => :(inv(original(sinh, y))), atanh => :(inv(1 - x^2)), inv => :(-y^2),
        sinpi => :(π * original(cospi, x)), cospi => :(-original(sinpi, x) * π),
    )
        define_slope(f, Complex{T}, slope)
    end
    keep_original(frexp, T)
    keep_original(rem2pi, T, typeof(RoundNearest))
    for (Z, P) in ((Complex{T}, Complex{T}), (Complex{T}, T), (T, Complex{T}))
        keep_original(^, Z, P)
        @eval @overlay function Base.:^(base::$Z, power::$P)
            z, p = frozen(base), frozen(power)
            y = original(^, z, p)
            by_power = iszero(z) ? zero(y) : y * log(complex(z))
            return along(p * original(^, z, p - 1), base, along(by_power, power, y))
        end
    end
    keep_original(Base.truncbits, T, Int)
    keep_original(:, T, T, T)
    keep_original(Base.range_start_step_length, T, T, Int)
    keep_original(Base.range_start_stop_length, T, T, Int)
end

@overlay function Base.frexp(x::Float)
    fraction, power = original(frexp, frozen(x))
    return along(ldexp(one(x), -power), x, fraction), power
end

@overlay Base.rem2pi(x::Float, mode::typeof(RoundNearest)) =
    along(1, x, original(rem2pi, frozen(x), mode))

# A range of floats is built from ratios of integers, which have no derivative.

@inline along(slope, x, value::Base.TwicePrecision) =
    Base.TwicePrecision(along(slope, x, value.hi), value.lo)

# The part that this drops is found by subtraction, and so has the derivative 0.
@overlay Base.truncbits(x::Float, n::Int) = along(1, x, original(Base.truncbits, frozen(x), n))

"`range`, with the derivatives of its first element and its step."
@inline function tied(range, start, step)
    reference = along(1, start, along(range.offset - 1, step, range.ref))
    return typeof(range)(reference, along(1, step, range.step), range.len, range.offset)
end

@overlay Base.:(:)(start::T, step::T, stop::T) where {T<:Float} =
    tied(original(:, frozen(start), frozen(step), frozen(stop)), start, step)

@overlay Base.range_start_step_length(start::T, step::T, n::Integer) where {T<:Float} =
    tied(original(Base.range_start_step_length, frozen(start), frozen(step), Int(n)), start, step)

@overlay function Base.range_start_stop_length(start::T, stop::T, n::Integer) where {T<:Float}
    range = original(Base.range_start_stop_length, frozen(start), frozen(stop), Int(n))
    return tied(range, start, (stop - start) / max(n - 1, 1))
end
