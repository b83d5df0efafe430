# What cannot be differentiated says so, at its line.

untyped = 2.0
const ONE = ones(1, 1)
@noinline guarded(x) = try log(x) catch; 0.0 end
@noinline keep(cell) = cell[]
corner(A::Matrix) = A[1, 1]

const FIRST_LINE = @__LINE__() + 2
function unsupported(x, holder, case)
    case == 1 && return sum(x .* x)
    case == 2 && return (untyped * x[1])::Float64
    case == 3 && println(x[1])
    case == 4 && return guarded(x[1])
    case == 5 && return keep(Ref(x[1]))
    case == 6 && (holder[] = x)
    case == 7 && return x[1] * rand()
    case == 8 && push!(x, 1.0)
    case == 9 && ldiv!(UpperTriangular(ONE), x)
    case == 10 && return corner(reshape(x, 1, 1))
    return x[1]^2
end

through_buffer(x, buffer, i) = (buffer[1] = x * x; buffer[i])
from_bits(x) = reinterpret(Float64, reinterpret(Int, x) >> 1 + 0x1ff7a3bea91d9b1b)
from_bits!(y, x) = (y[1] = from_bits(x[1]); nothing)

@testset "refusals" begin
    for (case, text) in enumerate(["allocation of an array", "untyped", "call of println", "try",
                                   "allocation of a Base.RefValue", "storing a Vector", "ccall",
                                   "cannot differentiate", "ccall of dtrtrs", "needs an Array"])
        error = thrown(() -> gradient(unsupported, [3.0], Const(Ref([1.0])), case))
        @test error isa UnsupportedError && contains(error.problem, text)
        @test endswith(error.places[end], "refusals.jl:$(FIRST_LINE + case - 1)")
    end
    @test gradient(unsupported, [3.0], Const(Ref([1.0])), 0)[1] == [6]

    @test_throws "may return any Any" gradient(x -> untyped * x, 1.0)
    @test_throws "may return any Union" gradient(x -> x > 0 ? x : 0, 1.0)
    @test_throws "stored in a constant argument" gradient(through_buffer, 3.0, Const([0.0]), 1)
    @test_throws r"UnsupportedError.*bits of an active float.*refusals.jl"s gradient(from_bits, 3.0)
    @test_throws UnsupportedError autodiff(
        Reverse, from_bits!, Duplicated([0.0], [1.0]), Duplicated([3.0], [0.0]))
    @test_throws MethodError gradient(through_buffer, 3.0)
    withenv("ENZYME_MLIR_OPT" => "missing-tool") do
        @test_throws "ENZYME_MLIR_OPT names missing-tool" gradient(sin, 1.0)
    end
end
