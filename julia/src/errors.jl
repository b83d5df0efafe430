# What a user sees of code that cannot be differentiated.

"""
The function does something that cannot be differentiated. The message says what, where, and what
to do instead.
"""
struct UnsupportedError <: Exception
    problem::String
    remedy::String
    "The calls that lead there, the innermost first."
    places::Vector{String}
end

UnsupportedError(problem, remedy) = UnsupportedError(problem, remedy, String[])

function Base.showerror(io::IO, error::UnsupportedError)
    print(io, "UnsupportedError: ", error.problem, "; ", error.remedy)
    foreach(place -> print(io, "\n  in ", place), error.places)
end
