# Kinds of arguments and results, calls, and the cache.

struct Spring
    stiffness::Float64
    rest::Vector{Float64}
    count::Int
end

mutable struct Meter
    total::Float64
    reads::Int
end

@noinline stretch(x, rest) = (x - rest, x + rest)
@noinline apply(f, x) = f(x)
power(x, n) = n == 0 ? one(x) : x * power(x, n - 1)

function energy(spring, x, scale::Float32, n, weights, meter, pair; offset = 1)
    for i in 1:spring.count
        meter.total += spring.stiffness * weights[i] * apply(abs2, stretch(x[i], spring.rest[i])[1])
        meter.reads += 1
    end
    return scale * meter.total + power(pair[1], n) * pair[2] + offset
end

@testset "arguments" begin
    spring, meter = Spring(3.0, [1.0, 1.0], 2), Meter(0.5, 0)
    gradients = gradient(energy, spring, [2.0, 4.0], 2f0, 3, Const([1.0, 0.5]), meter, (2.0, 5f0))
    @test (gradients[1].stiffness, gradients[1].rest) == (11, [-12, -18])
    @test gradients[2:5] === (gradients[2], 17f0, nothing, nothing)
    @test gradients[2] == [12, 18]
    @test (gradients[6].total, gradients[7]) === (2.0, (60.0, 8f0))
    @test (meter.total, meter.reads) == (17, 2)
end

# LLVM inlines these, and must then see that each call gets another pair.
@noinline turn(pair) = (pair[2], pair[1] * pair[2])
@noinline turn_twice(pair) = turn(turn(pair))

function turns(x, n)
    x < 0 && @warn "a branch that is not taken may log"
    return foldl((pair, _) -> turn_twice(pair), 1:n; init = (x, x))[2]
end

@test gradient(turns, 2.0, 2) === (8 * 2.0^7, nothing)

polar(r, angle, flip) = (r * cos(angle), flip ? -r * sin(angle) : r * sin(angle))

@testset "results and seeds" begin
    (; value, gradients) = autodiff(Reverse, polar, Active(2.0), Active(0.5), false; seed = (0, 3))
    @test all(value .≈ polar(2.0, 0.5, false))
    @test all(gradients[1:2] .≈ (3sin(0.5), 6cos(0.5))) && gradients[3] === nothing
    (; tangent) = autodiff(Forward, polar, Const(2.0), Duplicated(0.5, 1.0), true)
    @test all(tangent .≈ (-2sin(0.5), -2cos(0.5)))
    @test_throws "pass a seed" autodiff(Reverse, polar, Active(2.0), Active(0.5), false)
end

scaled_square(x) = FACTOR * helper(x)
helper(x) = x^2
const FACTOR = 2.0
@test gradient(scaled_square, 3.0) === (12.0,)
compiled = length(lock(copy, EnzymeMLIR.DERIVATIVES))
const Marks = Tuple{Const{typeof(scaled_square)},Duplicated{Float64}}
address() = EnzymeMLIR.find_derivative(Reverse, Marks).address
before = address()
unrelated() = 0
@test address() == before && length(lock(copy, EnzymeMLIR.DERIVATIVES)) == compiled
@noinline helper(x::Float64) = x^3
@test gradient(scaled_square, 3.0) === (54.0,)
helper(x::Float64) = x^4
@test gradient(scaled_square, 3.0) === (216.0,)
const FACTOR = 1.0
@test gradient(scaled_square, 3.0) === (108.0,)

const TABLE, SCRATCH = [2.0, 3.0], zeros(2)
gain::Float64 = 1.0

function through_globals(x)
    for i in eachindex(x)
        SCRATCH[i] = gain * TABLE[i] * x[i]
    end
    return sum(abs2, SCRATCH)
end

@testset "globals are read when the derivative runs" begin
    @test gradient(through_globals, [1.0, 2.0]) == ([8, 36],)
    TABLE[1] = 1
    global gain = 2.0
    GC.gc()
    @test gradient(through_globals, [1.0, 2.0]) == ([8, 144],)
end
