// The types of a C++ function, as a probe describes them and an adapter passes
// them.

#ifndef ENZYME_MLIR_RUNTIME_SIGNATURE_H
#define ENZYME_MLIR_RUNTIME_SIGNATURE_H

#pragma clang system_header

namespace enzyme_mlir {

template <bool Condition, typename A, typename B>
using Choice = __type_pack_element<Condition ? 0 : 1, A, B>;

/// The object that a parameter is, refers to or points to.
template <typename P>
using Target = __remove_cv(__remove_pointer(__remove_cvref(P)));

template <typename T>
typename T::PlainObject *settled(int);
template <typename T>
T *settled(...);

/// For a view, base or expression of Eigen, the type that owns such data.
template <typename T>
using Settled = __remove_pointer(decltype(settled<T>(0)));

/// An expression that selects the parameter `P` among overloads.
template <typename P>
using Forwarded = Choice<__is_pointer(P), P, P &&>;

template <typename P, typename T>
Forwarded<P> pass(T &object) {
  if constexpr (__is_pointer(P))
    return __builtin_addressof(object);
  else
    return static_cast<P &&>(object);
}

template <typename R, typename... P>
struct Signature {
  using Result = Settled<__remove_cvref(R)>;
  /// The function whose debug type a probe reads.
  using Described = Result (*)(P...);

  template <int Index>
  using Parameter = __type_pack_element<Index, P...>;
};

template <typename R, typename... P>
Signature<R, P...> signatureOf(R (*)(P...));
template <typename R, typename Object, typename... P>
Signature<R, P...> signatureOfCall(R (Object::*)(P...) const);
template <typename R, typename Object, typename... P>
Signature<R, P...> signatureOfCall(R (Object::*)(P...));
template <typename Object>
decltype(signatureOfCall(&Object::operator())) signatureOf(const Object &);

/// Instantiates `T` and its elements, since debug information has no members
/// of a template that nothing has used.
template <typename T, typename = void>
struct Complete {};

template <typename T>
struct CompleteArguments {};

template <template <typename...> class Template, typename... T>
struct CompleteArguments<Template<T...>> {
  char sizes[(sizeof(Complete<T>) + ... + 1)];
};

template <typename T>
char completeElement(...);
template <typename T>
Choice<__is_same(T, typename T::value_type), char,
       Complete<typename T::value_type>>
completeElement(int);

template <typename T>
struct Complete<T, decltype(void(sizeof(T)))> {
  using Inner = __remove_all_extents(Target<T>);
  Choice<__is_same(T, Inner), CompleteArguments<T>, Complete<Inner>> inner;
  char element[sizeof(completeElement<T>(0))];
};

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_SIGNATURE_H
