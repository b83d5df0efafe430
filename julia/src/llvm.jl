# Has Julia emit a program as LLVM IR, and makes that plain enough for the tool.

"The unoptimized IR of `program`, and the name of its entry."
function emit(program::Program)
    parameters = Base.CodegenParams(
        track_allocations = false, code_coverage = false, prefer_specsig = true,
        gnu_pubnames = false, debug_info_kind = Cint(2), debug_info_level = Cint(1),
        safepoint_on_entry = false, gcstack_arg = false, use_jlplt = false, force_emit_all = true)
    code = Any[part for pair in zip(program.instances, program.sources) for part in pair]
    native = @ccall jl_emit_native(
        code::Vector{Any}, C_NULL::Ptr{Cvoid}, parameters::Ref{Base.CodegenParams}, 0::Cint,
    )::Ptr{Cvoid}
    generic, specialized = Ref{Int32}(0), Ref{Int32}(0)
    @ccall jl_get_function_id(
        native::Ptr{Cvoid}, code[1]::Any, generic::Ptr{Int32}, specialized::Ptr{Int32})::Cvoid
    specialized[] > 0 || error("internal error: Julia has not compiled the function")
    f = @ccall jl_get_llvm_function(native::Ptr{Cvoid}, (specialized[] - 1)::UInt32)::Ptr{Cvoid}
    llvm(name) = Libc.Libdl.dlsym(Libc.Libdl.dlopen(Base.libllvm_path()), name)
    parent = @ccall $(llvm(:LLVMGetGlobalParent))(f::Ptr{Cvoid})::Ptr{Cvoid}
    printed = @ccall $(llvm(:LLVMPrintModuleToString))(parent::Ptr{Cvoid})::Cstring
    text = unsafe_string(printed)
    @ccall $(llvm(:LLVMDisposeMessage))(printed::Cstring)::Cvoid
    return text, unsafe_string(@ccall $(llvm(:LLVMGetValueName))(f::Ptr{Cvoid})::Cstring)
end

"Julia gives a struct on the stack the type of some integers, whatever it holds."
function as_bytes(variable)
    count, bits = match(r"(?:(\d+) x )?i(\d+)", variable).captures
    return "alloca [$(parse(Int, something(count, "1")) * parse(Int, bits) ÷ 8) x i8],"
end

"`text` without the pointer types and atomics by which Julia's collector finds its roots."
function without_collector(text)
    # A struct that is passed by address does not change during the call.
    text = replace(text, r"addrspace\(11\) (?=nocapture noundef nonnull readonly)" => "noalias ")
    text = replace(text, r" addrspace\(1[0-3]\)" => "", r"-ni:[\d:]+" => "", "noinline " => "",
        r"\.p1[0-3]\b" => ".p0", r"\baddrspacecast\b" => "bitcast", "dso_local " => "",
        "speculatable " => "",
        r"alloca (\[\d+ x i(16|32|64)\]|i(16|32|64))," => as_bytes)
    return replace(text, r"\b(load|store) atomic (.*) (?:unordered|monotonic)," => s"\1 \2,",
        r"^define (?!internal|private)"m => "define internal ")
end

# What Julia's own passes would lower, and the two functions of `frozen` and `along`.
const PRELUDE = """
define internal ptr @julia.get_pgcstack() alwaysinline { ret ptr null }
define internal ptr @julia.gc_loaded(ptr %owner, ptr %data) alwaysinline { ret ptr %data }
define internal ptr @julia.pointer_from_objref(ptr %object) alwaysinline { ret ptr %object }
define internal i1 @julia.cpu.have_fma.f32() alwaysinline { ret i1 true }
define internal i1 @julia.cpu.have_fma.f64() alwaysinline { ret i1 true }
define internal ptr @julia.gc_alloc_obj(ptr %task, i64 %bytes, ptr %type) alwaysinline {
  %object = call ptr @enzyme_julia_allocate(i64 %bytes, ptr %type)
  ret ptr %object
}
declare ptr @enzyme_julia_allocate(i64, ptr)
""" * join("""
define internal $T @enzyme_julia_frozen$suffix($T %x) "enzyme_inactive" { ret $T %x }
define internal $T @enzyme_julia_along$suffix($T %a, $T %x, $T %y) "enzyme_math"="fma" { ret $T %y }
""" for (T, suffix) in ("double" => "", "float" => "f"))

const SYMBOL = r"@(\"[^\"]*\"|[-\w.$]+)\("

name_in(line) = match(SYMBOL, line)[1]

"Drops Julia's wrappers for dynamic calls, and declarations of what has a definition or another."
function without_extras(text)
    text = replace(text, r"^define [^\n]*@\"?jfptr_.*?^}$"ms => "")
    named = Set(m[1] for m in eachmatch(SYMBOL, PRELUDE))
    first_only(line) = name_in(line) in named ? "" : (push!(named, name_in(line)); line)
    return replace(text, r"^declare .*$"m => first_only)
end

"The basic blocks of a function's text from which it can return."
function returning_text(definition)
    blocks = split(definition, "\n\n")
    label(block) = (m = match(r"^(\"[^\"]*\"|[-\w.$]+):", block); m === nothing ? "" : m[1])
    numbers = Dict(label(block) => b for (b, block) in enumerate(blocks))
    graph = [(preds = Int[],) for _ in blocks]
    for (b, block) in enumerate(blocks), m in eachmatch(r"label %(\"[^\"]*\"|[-\w.$]+)", block)
        push!(graph[numbers[m[1]]].preds, b)
    end
    return blocks[collect(closure(graph, findall(contains(r"^  ret "m), blocks), :preds))]
end

"An object that a derivative allocated would have no root, and no shadow."
function check_runtime_calls(text)
    runtime = r"call [^@\n]*@(i?jl_\w+|julia\.(?!cpu|get_pgcstack|gc_loaded|pointer_from)[\w.]+)\("
    for body in eachmatch(r"^define .*?^}$"ms, text), block in returning_text(body.match)
        call = match(runtime, block)
        call === nothing && continue
        name = replace(name_in(body.match), r"^\"?julia_|_\d+\"?$" => "")
        throw(UnsupportedError("cannot differentiate code that boxes a value or needs Julia's " *
                               "runtime ($(call[1]))", STABILIZE, name == "entry" ? [] : [name]))
    end
end

metadata_of(text) = Dict(m[1] => m[2] for m in eachmatch(r"^!(\d+) = (?:distinct )?(.*)$"m, text))

"""
Julia never lets LLVM inline, so it calls a struct that a function gets by address constant, even
though the caller has just written it. Only what it says of arrays and mutable structs stays true.
"""
function without_local_facts(text)
    nodes = metadata_of(text)
    is_heap(tag) = contains(nodes[match(r"\d+", nodes[tag]).match],
                            r"jtbaa_(array|ptrarray|memory|mutab)")
    return replace(text, r", !(alias\.scope|noalias|invariant\.load) !\d+" => "",
        r", !tbaa !\d+" => fact -> is_heap(match(r"\d+", fact).match) ? fact : "")
end

"Moves the lines of inlined library code to its call, since the tool reports only the innermost."
function with_user_lines(text)
    nodes = metadata_of(text)
    field(id, pattern) = (m = match(pattern, nodes[id]); m === nothing ? m : m[1])
    file_of(id) = split(nodes[field(field(id, r"scope: !(\d+)"), r"file: !(\d+)")], '"')[2]
    is_library(file) = contains(file, r"^[^/].*\.jl$|/stdlib/v") || startswith(file, @__DIR__)
    moved = Dict{String,String}()
    outer(id) = get!(moved, id) do
        caller = field(id, r"inlinedAt: !(\d+)")
        caller !== nothing && is_library(file_of(id)) ? outer(caller) : id
    end
    return replace(text, r"(?<=, !dbg !)\d+" => outer)
end

"""
Gives each access of a float a TBAA type below its own, with the name that C has for it. The tool
then still knows it for a float if LLVM turns it into an access of an integer.
"""
function with_float_tags(text)
    nodes = metadata_of(text)
    added, tags = String[], Dict{String,Dict{String,Int}}()
    next = maximum(id -> parse(Int, id), keys(nodes)) + 1
    add(node) = (push!(added, "!$(next + length(added)) = !{$node}\n"); next + length(added) - 1)
    function tags_below(tag)
        double = add("!\"double\", $(match(r"!\d+", nodes[tag]).match), i64 0")
        # A union may hold either, so the two must alias.
        float = add("!\"float\", !$double, i64 0")
        return Dict("double" => add("!$double, !$double, i64 0"),
                    "float" => add("!$float, !$float, i64 0"))
    end
    access = r"((?:load|store) (double|float)\b.*!tbaa !)(\d+)"
    function retag(line)
        start, type, tag = match(access, line).captures
        return "$start$(get!(() -> tags_below(tag), tags, tag)[type])"
    end
    return replace(text, access => retag) * join(added)
end
