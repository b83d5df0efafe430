# One process runs all the tests, since starting Julia's compiler is most of their time.

using EnzymeMLIR, LinearAlgebra, Test

"Central differences of the vector `f(x)` in each element of `x`, as the columns of a matrix."
function differences(f, x; h = 1e-6)
    column(i) = (step = h .* (eachindex(x) .== i); (f(x + step) - f(x - step)) / 2h)
    return stack(column, eachindex(x))
end

"Compares the Jacobian of `f!(y, x, constants...)` in both modes with central differences."
function check_jacobian(f!, x::Vector{T}, outputs, constants...; tolerance = 1e-6) where {T}
    plain(x) = (y = zeros(eltype(x), outputs); f!(y, copy(x), constants...); y)
    expected = differences(plain, Float64.(x))
    unit(n, i) = T.(1:n .== i)
    rows = map(1:outputs) do i
        y, dx = zeros(T, outputs), zero(x)
        autodiff(Reverse, f!, Duplicated(y, unit(outputs, i)), Duplicated(copy(x), dx),
                 Const.(constants)...)
        i == 1 && @test all(isapprox.(y, plain(x); atol = 100eps(T), rtol = 100eps(T)))
        dx
    end
    columns = map(eachindex(x)) do i
        dy = zeros(T, outputs)
        autodiff(Forward, f!, Duplicated(zeros(T, outputs), dy),
                 Duplicated(copy(x), unit(length(x), i)), Const.(constants)...)
        dy
    end
    wrong(actual) = findall(.!isapprox.(actual, expected; atol = tolerance, rtol = tolerance))
    @test wrong(stack(rows; dims = 1)) == []
    @test wrong(stack(columns)) == []
end

"The exception that `f()` throws."
thrown(f) = try f(); nothing catch error; error end

@testset "EnzymeMLIR" begin
    for name in (isempty(ARGS) ? ["calls", "math", "arrays", "exceptions", "refusals"] : ARGS)
        include("$name.jl")
    end
end
