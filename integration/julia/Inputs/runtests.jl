# One process runs all the tests, since starting Julia's compiler is most of their time.

using EnzymeMLIR, LinearAlgebra, Test

"Central differences of the vector `f(x)` in each element of `x`, as the columns of a matrix."
function differences(f, x; h = 1e-6)
    column(i) = (step = h .* (eachindex(x) .== i); (f(x + step) - f(x - step)) / 2h)
    return stack(column, eachindex(x))
end

"Compares the Jacobian of `f!(y, x, constants...)` in each of `modes` with central differences."
function check_jacobian(f!, modes, x::Vector{T}, outputs, constants...; tolerance = 1e-6) where {T}
    plain(x) = (y = zeros(eltype(x), outputs); f!(y, copy(x), constants...); y)
    expected = differences(plain, Float64.(x))
    for mode in modes
        actual = zeros(T, size(expected))
        for i in axes(actual, mode == Reverse ? 1 : 2)
            y, dy, dx = zeros(T, outputs), zeros(T, outputs), zero(x)
            (mode == Reverse ? dy : dx)[i] = 1
            autodiff(mode, f!, Duplicated(y, dy), Duplicated(copy(x), dx), Const.(constants)...)
            mode == Reverse ? (actual[i, :] = dx) : (actual[:, i] = dy)
            i == 1 && @test all(isapprox.(y, plain(x); atol = 100eps(T), rtol = 100eps(T)))
        end
        @test findall(.!isapprox.(actual, expected; atol = tolerance, rtol = tolerance)) == []
    end
end

"The exception that `f()` throws."
thrown(f) = try f(); nothing catch error; error end

@testset "EnzymeMLIR" begin
    for name in (isempty(ARGS) ? ["calls", "math", "arrays", "exceptions", "refusals"] : ARGS)
        include("$name.jl")
    end
end
