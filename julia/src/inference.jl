# Julia's own type inference, with a table of methods that take precedence over Base's.

Base.Experimental.@MethodTable OVERLAYS

"""
Defines a method that only differentiated code calls. It is not inlined by Julia, so an error path
that is run later calls the usual method instead.
"""
macro overlay(definition)
    return esc(:(Base.Experimental.@overlay OVERLAYS @noinline $definition))
end

struct Interpreter <: Compiler.AbstractInterpreter
    world::UInt
    cache::Vector{Compiler.InferenceResult}
end

Interpreter(world::UInt) = Interpreter(world, Compiler.InferenceResult[])

Compiler.InferenceParams(::Interpreter) = Compiler.InferenceParams()
# Julia does not otherwise specialize a callee on a function that it only passes on.
Compiler.OptimizationParams(::Interpreter) = Compiler.OptimizationParams(compilesig_invokes = false)
Compiler.get_inference_world(interpreter::Interpreter) = interpreter.world
Compiler.get_inference_cache(interpreter::Interpreter) = interpreter.cache
Compiler.cache_owner(::Interpreter) = :EnzymeMLIR
Compiler.method_table(interpreter::Interpreter) =
    Compiler.OverlayMethodTable(interpreter.world, OVERLAYS)
# A call on constants has no derivative, so Julia may fold it with Base's own methods.
Compiler.is_nonoverlayed(::Interpreter) = true

"Throws what the usual method of `f` throws for these arguments."
@inline function fail_like(f, arguments...)
    invokelatest(f, arguments...)
    error("internal error: an overlay has refused arguments that Julia takes")
end

# Text is only ever made on error paths, and inferring its code would take seconds.
for (f, Result) in (string => Any, Base.print_to_string => String, repr => String, sprint => String,
                    print => Any, println => Any, show => Any, display => Any)
    @eval Base.Experimental.@overlay OVERLAYS @inline (::typeof($f))(arguments...) =
        invokelatest($f, arguments...)::$Result
end
