# A derivative throws what the function throws.

@noinline function checked_root(x, name)
    x < 0 && error("the $name is ", x < -10 ? "far " : "", "below zero: $(round(x; digits = 1))")
    return sqrt(x)
end

function fragile(x, steps, case)
    state = x[1]
    for i in 1:steps
        state = sin(state) + x[mod1(i, 2)] * state / 4
    end
    x[2] -= 1
    case == 1 && return state * x[3]
    case == 2 && return log(x[2] - 5)
    case == 3 && return sqrt(-x[1])
    case == 4 && return checked_root(-20x[1], "mass")
    case == 5 && return (x[1], state)[case]
    case == 6 && return state * (steps ÷ (case - 6))
    case == 7 && return state * Int(x[1] / 4)
    case == 8 && return (-x[1])^0.5
    case == 9 && return view(x, 1:2)[case]
    @assert case != 10
    return state
end

"The bytes of this process that are in memory."
resident() = parse(Int, split(read("/proc/self/statm", String))[2]) * 4096

@testset "exceptions" begin
    for case in 1:10
        expected = thrown(() -> fragile([1.0, 2.0], 3, case))
        actual = thrown(() -> gradient(fragile, [1.0, 2.0], 3, case))
        @test expected isa Exception && typeof(actual) == typeof(expected)
        @test sprint(showerror, actual) == sprint(showerror, expected)
    end
    @test_throws BoundsError autodiff(Forward, fragile, Duplicated([1.0, 2.0], [1.0, 0.0]), 3, 1)

    # Each of these calls has a tape of 4 MB or more.
    fail() = thrown(() -> gradient(fragile, [1.0, 2.0], 500_000, 1))
    fail()
    before = resident()
    foreach(_ -> fail(), 1:25)
    @test resident() - before < 40 << 20

    expected = vec(differences(x -> [fragile(x, 50, 0)], [1.0, 2.0]))
    is_right() = all(1:300) do i
        i % 100 == 0 && GC.gc(false)
        thrown(() -> gradient(fragile, [1.0, 2.0], 50, 1)).a == [1, 1] &&
            isapprox(gradient(fragile, [1.0, 2.0], 50, 0)[1], expected; rtol = 1e-6)
    end
    @test all(fetch, [Threads.@spawn(is_right()) for _ in 1:4])
end
