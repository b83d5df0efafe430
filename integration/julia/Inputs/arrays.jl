# Reductions, views, broadcasts and linear algebra.

const GAINS = Dict(:low => 2.0, :high => 3.0)

function reductions!(y, x, weights)
    y[1], y[2], y[3], y[4] = sum(x), sum(sin, x), prod(@view x[1:3]), maximum(x)
    y[5], y[6], y[7] = dot(x, weights), norm(x), sum(x[i] * w for (i, w) in enumerate(weights))
    y[8] = foldl((a, b) -> a / 2 + b^2, @view x[end:-2:1])
    total = 0
    @inbounds @simd for i in eachindex(x, weights)
        total += x[i]^2 * weights[i]
    end
    y[9] = total
    @views y[10:12] .= x[1] .* tanh.(x[2:4]) .^ 2 .+ getindex.(Ref((x[5], x[6])), 2)
    y[17] = GAINS[:high] * prod(@view reshape(x, 4, :)[2, 1:3])
    copyto!(x, 2, x, 1, 5)
    x .*= x
    copyto!(y, 13, x, 1, 4)
    return y
end

function algebra!(C, A, B, v, α, bands, z)
    mul!(C, A, B)
    mul!(C, A', A, α, 1 + α)
    mul!(view(C, :, 1), B, v, 2, true)
    axpy!(α, A, C)
    mul!(C, reshape(1:9, 3, 3), B, true, true)
    mul!(view(C, :, 2), bands, v, 1 + α, α)
    mul!(view(C, :, 3), Diagonal(v), view(A, :, 1), α, 1 + α)
    mul!(A, B, v[2], α, 1 + α)
    mul!(z, Symmetric(A), v, complex(α, 2α), α)
    axpby!(α, 1:3, 1 + α, v)
    return dot(view(C, 1, :), v) + dot(v, A', v) + sum(abs2, C) + tr(C) + sum(reim(z[2]))
end

function rows(xs, points)
    points[1] = points[2]
    return sum(x -> x[1] * x[end], xs) + points[1][1] * points[1][2]
end

@testset "arrays" begin
    check_jacobian(reductions!, [Reverse, Forward], sin.(1:40), 17, cos.(1:40))

    # LinearAlgebra's own code would skip the zeros in B and v, and each factor of 0 or 1.
    x = [sin.(1:17); 0; 1; 0; 2; 0]
    unpack(x) = (zeros(3, 3), reshape(x[1:9], 3, 3), reshape(x[10:18], 3, 3), x[19:21], x[22],
                 Tridiagonal(reshape(cos.(1:9), 3, 3)), fill(1.0 + 2im, 3))
    actual = vcat(map(g -> vec([g;]), gradient(algebra!, unpack(x)...)[2:5])...)
    @test actual ≈ vec(differences(x -> [algebra!(unpack(x)...)], x)) rtol = 1e-7

    @test gradient(rows, [[1.0, 2.0], [3.0]], [(1f0, 2f0), (3f0, 4f0)]) ==
          ([[2, 1], [6]], [(0, 0), (4, 3)])
end

squares(x) = sum(abs2, x)
shift!(y, x) = (y[1] = 2x[1]; x[1])

@testset "shadows" begin
    # Julia sums more than 1,024 elements by recursion.
    x = collect(1.0:5000)
    @test gradient(squares, x) == (2x,)
    @test gradient(squares, Float64[]) == ([],)
    dx = ones(2)
    @test autodiff(Reverse, squares, Duplicated([1.0, 2.0], dx); seed = 2).value == 5
    @test dx == [5, 9]
    @test_throws DimensionMismatch autodiff(Reverse, squares, Duplicated(x, dx))
    @test_throws "shares memory with argument 1" autodiff(Reverse, squares, Duplicated(x, x))
    @test_throws "same type" Duplicated(x, zeros(Float32, 5000))
    @test_throws "wrap it" autodiff(Reverse, squares, x)
    @test_throws "use Duplicated" autodiff(Reverse, squares, Active(x))
    @test_throws "cannot be changed" autodiff(Reverse, squares, Duplicated(1.0, 0.0))
    @test_throws DimensionMismatch autodiff(Reverse, rows,
        Duplicated([[1.0, 2.0]], [[0.0]]), Duplicated([(1f0, 2f0)], [(0f0, 0f0)]))

    A, dA = [1.0 2; 3 4], zeros(2, 2)
    column(i, j) = Duplicated(view(A, :, i), view(dA, :, j))
    autodiff(Reverse, shift!, column(2, 2), column(2, 2))
    @test dA == [0 2; 0 0]
    # That shadow may now be the seed, and the result an accident.
    @test_throws "pass seed = 0" autodiff(Reverse, shift!, column(2, 2), column(1, 1))
    autodiff(Reverse, shift!, column(2, 2), column(1, 1); seed = 0)
    @test dA == [4 0; 0 0]
    other = Duplicated(view(copy(A), :, 2), view(dA, :, 2))
    @test_throws "but not a value" autodiff(Reverse, shift!, column(2, 2), other)
    @test_throws "not the same view" autodiff(Reverse, shift!, column(2, 2), column(2, 1))
    @test_throws "but not a shadow" gradient(shift!, view(A, :, 1), view(A, :, 1))
    @test gradient(shift!, view(A, :, 1), view(A, :, 2)) == ([0, 0], [1, 0])
end
