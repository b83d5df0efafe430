// The sums of `std::atomic` and `std::atomic_ref` of floats. libstdc++ writes
// them as loops that compare bits, and those have no derivative.

#include "Model.h"

#define SYMBOL(name, letter, rest)                                             \
  "_ZNSt13__atomic_impl15__" name "_fltI" letter                               \
  "EET_PS1_NSt15remove_volatileIS1_E4typeE" rest

#define SUMS(Float, letter, verb)                                              \
  INLINED MODEL(SYMBOL("fetch_" #verb, letter, "St12memory_order"), Float,     \
                verb##After##Float, Float *sum, Float term, int order) {       \
    return __atomic_fetch_##verb(sum, term, order);                            \
  }                                                                            \
  INLINED MODEL(SYMBOL(#verb "_fetch", letter, ""), Float,                     \
                verb##Before##Float, Float *sum, Float term) {                 \
    return __atomic_##verb##_fetch(sum, term, __ATOMIC_SEQ_CST);               \
  }

SUMS(float, "f", add)
SUMS(float, "f", sub)
SUMS(double, "d", add)
SUMS(double, "d", sub)
