// Arithmetic on the elements of any numeric type. All of it is done in
// `double`, and the imaginary part of what is not complex folds away.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_NUMBER_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_NUMBER_H

#include "Lines.h"

typedef struct {
  double re, im;
} Number;

#define IS_COMPLEX(type) ((type) == TypeComplex4 || (type) == TypeComplex8)
#define IS_SINGLE(type) ((type) == TypeReal4 || (type) == TypeComplex4)
#define IS_NUMBER(type)                                                        \
  (IS_COMPLEX(type) || (type) == TypeReal4 || (type) == TypeReal8)

HELPER Number numberAt(const char *address, int type) {
  const float *narrow = (const float *)address;
  const double *wide = (const double *)address;
  switch (type) {
  case TypeReal4:
    return (Number){narrow[0]};
  case TypeReal8:
    return (Number){wide[0]};
  case TypeComplex4:
    return (Number){narrow[0], narrow[1]};
  case TypeComplex8:
    return (Number){wide[0], wide[1]};
  case TypeInteger16:
    return (Number){(double)*(const __int128 *)address};
  default:
    return (Number){(double)integerAt(address, type)};
  }
}

HELPER void storeNumber(void *address, int type, Number number) {
  if (IS_SINGLE(type))
    ((float *)address)[0] = (float)number.re;
  else
    ((double *)address)[0] = number.re;
  if (type == TypeComplex4)
    ((float *)address)[1] = (float)number.im;
  if (type == TypeComplex8)
    ((double *)address)[1] = number.im;
}

HELPER Number plus(Number a, Number b) {
  return (Number){a.re + b.re, a.im + b.im};
}

HELPER Number times(Number a, int aType, Number b, int bType) {
  if (!IS_COMPLEX(aType))
    return (Number){a.re * b.re, IS_COMPLEX(bType) ? a.re * b.im : 0};
  if (!IS_COMPLEX(bType))
    return (Number){a.re * b.re, a.im * b.re};
  return (Number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_NUMBER_H
