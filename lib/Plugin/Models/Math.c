// Complex arithmetic and the functions of libm with two results, once for each
// floating-point type.

#include "Model.h"

#include <math.h>

// `F` adds the type's suffix to a name. `MODE` is its letter in the names of
// the compiler's support routines.
#define Real float
#define F(name) name##f
#define SUFFIX "f"
#define MODE "s"
#include "Math.h"

#define Real double
#define F(name) name
#define SUFFIX ""
#define MODE "d"
#include "Math.h"

#define Real long double
#define F(name) name##l
#define SUFFIX "l"
#if __LDBL_MANT_DIG__ == 64
#define MODE "x"
#else
#define MODE "t"
#endif
#include "Math.h"
