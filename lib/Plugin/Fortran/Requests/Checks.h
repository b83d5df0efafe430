// What Support.c and its callers agree on. C and C++.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CHECKS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CHECKS_H

// NOLINTBEGIN(performance-enum-size)

/// How closely a shadow must resemble its value. Each implies those before it.
enum { LargeEnough, SameShape, SameStrides, SameStatus };

/// When a section is copied to contiguous memory.
enum { IfScattered, Always, Never };

/// What becomes of the contiguous copy of a section. `Update` writes only the
/// elements that have changed, since the others may be in read-only memory.
enum { Discard, Update, Overwrite, Merge };

// NOLINTEND(performance-enum-size)

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_CHECKS_H
