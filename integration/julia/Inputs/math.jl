# Base's math functions, also at the points where their code takes a shortcut.

function elementary!(y, x, n)
    a, b, one, zero = x[1], x[2], x[3], x[4]
    values = (
        exp(a), exp2(a), exp10(a), expm1(zero), log(one), log2(b), log10(b), log1p(zero), log(b, a),
        sin(zero), cos(a), tan(a), asin(a), acos(a), atan(b), atan(a, one), sinh(a), cosh(zero),
        tanh(a), asinh(a), acosh(b), atanh(a), sqrt(b), cbrt(b), hypot(a, b), hypot(a, b, one),
        one^b, b^zero, b^(2one), (-b)^n, b^(4n), b^-n, zero^(n - 2), a^5, 2^a, ℯ^a,
        sum(sincos(a)), sum(sincospi(one)), tanpi(a), sind(zero), cosd(90one), tand(b), sinc(b),
        abs(-a), max(a, b), min(a, b), clamp(a, 0, 1), copysign(a, -b), flipsign(a, -b), floor(b),
        rem(b, a), mod(-b, a), mod2pi(5b), rem2pi(5b, RoundNearest), modf(b)[1], ldexp(a, n),
        frexp(5b)[1], significand(5b), a * exponent(5b), nextfloat(a), fma(a, b, one),
        muladd(a, b, one), evalpoly(a, (one, b, a)), @fastmath(exp(a) * log(b) + a^n), sec(a),
        range(a, one, 5)[2], range(zero; step = one, length = 5)[4], (zero:one:21one/2)[3],
        oftype(a, (b * (0:0.1:1))[3]), oftype(a, sum(range(a, b, 4))),
    )
    for i in eachindex(values)
        y[i] = values[i]
    end
end

function complex!(y, x)
    z, real_only, imaginary = complex(x[1], x[2]), complex(x[3], x[4]), complex(x[4], x[2])
    values = (z * z / real_only, exp(real_only), log(real_only), sqrt(imaginary), sin(imaginary),
              cos(real_only), tanh(z), asin(z), acosh(z), atan(z), real_only^z, z^x[3], z^3, inv(z),
              cis(x[1]) * abs(z) * angle(z))
    for i in eachindex(values)
        y[2i-1], y[2i] = reim(values[i])
    end
    y[end] = ccall((:erf, "libm.so.6"), Float64, (Float64,), x[1])
    return nothing
end

@testset "math" begin
    # Both modes get their slopes from the same methods.
    check_jacobian(elementary!, [Reverse], [0.3, 1.7, 1, 0], 70, 3)
    check_jacobian(elementary!, [Forward], Float32[0.3, 1.7, 1, 0], 70, 3; tolerance = 1e-4)
    check_jacobian(complex!, [Forward], [0.3, 1.7, 1, 0], 31)
end
