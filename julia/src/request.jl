# Wraps the IR of a program in a request for its derivative.

"The offset and the type of each float that a `T` holds by value."
floats_in(T::Type, offset = 0) =
    T <: Float ? [offset => T] : !has_floats_by_value(T) ? Pair{Int,DataType}[] :
    [float for i in 1:fieldcount(T) if Base.allocatedinline(fieldtype(T, i))
     for float in floats_in(fieldtype(T, i), offset + Int(fieldoffset(T, i)))]

c_type(F) = F === Float64 ? "double" : "float"

"A function that calls `entry`, after saying where in its boxes of these `types` the floats are."
function primal(entry_name, types)
    hints = ["""
      %in$box.$offset = getelementptr i8, ptr %box$box, i64 $offset
      call void @__enzyme_$(c_type(F))(ptr %in$box.$offset, i64 $(sizeof(F)))
    """ for (box, T) in enumerate(types) if Base.allocatedinline(T) for (offset, F) in floats_in(T)]
    boxes(attribute) = join(("ptr $attribute%box$box" for box in eachindex(types)), ", ")
    return """
    declare void @__enzyme_double(ptr, i64)
    declare void @__enzyme_float(ptr, i64)
    define internal void @enzyme_julia_primal($(boxes("noalias "))) {
    $(join(hints))  call void @$entry_name($(boxes("")))
      ret void
    }
    """
end

"A function that takes an array of boxes, each followed by its shadow if it has one."
function request(mode::Mode, has_shadow)
    loads, arguments = String[], ["ptr @enzyme_julia_primal"]
    for is_duplicated in has_shadow
        push!(arguments, is_duplicated ? "ptr @enzyme_dup" : "ptr @enzyme_const")
        for _ in 1:1+is_duplicated
            i = length(loads)
            push!(loads, "  %at$i = getelementptr ptr, ptr %boxes, i64 $i\n" *
                         "  %box$i = load ptr, ptr %at$i\n")
            push!(arguments, "ptr %box$i")
        end
    end
    callee = mode == Reverse ? "__enzyme_autodiff" : "__enzyme_fwddiff"
    return """
    @enzyme_dup = external global i32
    @enzyme_const = external global i32
    declare void @$callee(...)
    define void @enzyme_julia_derivative(ptr %boxes) uwtable {
    $(join(loads))  call void (...) @$callee($(join(arguments, ", ")))
      ret void
    }
    """
end

function request_module(program::Program, mode::Mode, has_shadow)
    text, entry_name = emit(program)
    text = without_extras(without_collector(text))
    check_runtime_calls(text)
    text = with_float_tags(with_user_lines(without_local_facts(text)))
    return text * PRELUDE * primal(entry_name, program.types) * request(mode, has_shadow)
end
