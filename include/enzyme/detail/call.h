// Calls the user's function, in whichever form it has, for a result that owns
// its floats.

#ifndef ENZYME_DETAIL_CALL_H
#define ENZYME_DETAIL_CALL_H

#include "views.h"

#include <functional>

namespace enzyme::detail {

/// A function whose last parameter is an output, which starts as `initial`.
template <typename Function, typename Output>
struct WithOutput {
  Function function;
  Owned<Output> initial;
};

template <typename T>
constexpr bool isWithOutput = false;
template <typename Function, typename Output>
inline constexpr bool isWithOutput<WithOutput<Function, Output>> = true;

template <typename Function, typename... Arguments>
auto invokeOwning(Function &function, Arguments &...arguments) {
  using Result = Bare<std::invoke_result_t<Function &, Arguments &...>>;
  if constexpr (std::is_same_v<Result, Owned<Result>>)
    return std::invoke(function, arguments...);
  else
    return detail::own(std::invoke(function, arguments...));
}

/// A function that changes its own state runs on a copy. So each run starts
/// alike, and scratch space among its members carries derivatives.
template <typename Function, typename... Arguments>
auto invokeFresh(const Function &function, Arguments &...arguments) {
  if constexpr (std::is_invocable_v<const Function &, Arguments &...>) {
    return invokeOwning(function, arguments...);
  } else {
    static_assert(std::is_copy_constructible_v<Function>,
                  "make the function object copyable, or its operator() const");
    Function copy = function;
    return invokeOwning(copy, arguments...);
  }
}

template <typename Function, typename Input, typename... Output>
constexpr bool takesParts = false;
template <typename Function, template <typename...> class Tuple,
          typename... Parts, typename... Output>
inline constexpr bool takesParts<Function, Tuple<Parts...>, Output...> =
    std::conjunction_v<std::bool_constant<isTuple<Tuple<Parts...>>>,
                       std::is_invocable<Function &, Parts &..., Output &...>>;

/// Spreads a tuple over the parameters, unless the function takes it whole.
template <typename Function, typename Input, typename... Output>
auto invokeOn(const Function &function, Input &input, Output &...output) {
  if constexpr (std::is_invocable_v<Function &, Input &, Output &...>) {
    return invokeFresh(function, input, output...);
  } else if constexpr (takesParts<Function, Input, Output...>) {
    auto spread = [&](auto &...parts) {
      return invokeFresh(function, parts..., output...);
    };
    return std::apply(spread, input);
  } else {
    static_assert(never<Function>,
                  "the function cannot be called with this input; pass several "
                  "inputs as a std::tuple, capture constants in a lambda, and "
                  "declare an output parameter with enzyme::with_output");
  }
}

template <typename Function, typename Input>
auto evaluate(const Function &function, Input &&input) {
  return invokeOn(function, input);
}

template <typename Function, typename Output, typename Input>
auto evaluate(const WithOutput<Function, Output> &writer, Input &&input) {
  Owned<Output> result = writer.initial;
  auto &&output = lend<Output>(result);
  static_assert(
      std::is_void_v<decltype(invokeOn(writer.function, input, output))>,
      "a function with an output parameter must return void; drop its result "
      "in a lambda");
  invokeOn(writer.function, input, output);
  return result;
}

template <typename Function, typename Input>
using ResultOf =
    decltype(detail::evaluate(std::declval<const Function &>(),
                              lend<Input>(std::declval<Owned<Input> &>())));

} // namespace enzyme::detail

#endif // ENZYME_DETAIL_CALL_H
