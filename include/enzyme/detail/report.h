// What a gradient check takes and gives. Include <enzyme/check.h> for it.

#ifndef ENZYME_DETAIL_REPORT_H
#define ENZYME_DETAIL_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is also C.

/// Zero means the default, in each member and in any that is added later.
typedef struct enzyme_check_options {
  /// The relative error that is allowed: 1e-6, or 2e-4 with any `float`.
  double tolerance;
  /// The most that an input is moved: half its size, or 0.5 if that is more.
  double max_step;
  /// How many entries of each array are compared: 256. SIZE_MAX means all.
  size_t entries;
  /// How many random directions in each array are: 2 if entries are left out.
  size_t directions;
  /// Chooses those entries and directions, and the weights of outputs.
  uint64_t seed;
  /// Where the report goes: `stderr`.
  FILE *stream;
  /// Print no report.
  bool quiet;
} enzyme_check_options;

/// From the best outcome to the worst.
typedef enum enzyme_check_status {
  ENZYME_CHECK_PASSED,
  /// The differences are too inexact to confirm or refute an entry.
  ENZYME_CHECK_UNRELIABLE,
  /// The function is not smooth at this point.
  ENZYME_CHECK_KINK,
  ENZYME_CHECK_WRONG,
  /// The function gives different results for the same input.
  ENZYME_CHECK_NOT_REPEATABLE,
  /// The gradient, the result or an output is NaN or infinite.
  ENZYME_CHECK_NOT_FINITE,
  /// The arguments leave nothing to check, or cannot be used.
  ENZYME_CHECK_INVALID
} enzyme_check_status;

typedef struct enzyme_check_result {
  bool passed;
  enzyme_check_status status;
  /// The status in words.
  const char *reason;

  /// The argument with the worst entry, counted from 1; 0 if there is none.
  size_t argument;
  /// That argument as it was written, in C; or else null.
  const char *name;
  /// The worst entry. If `length` exceeds 1, a direction in that many entries.
  size_t index, length;
  double gradient, difference;
  /// How far `difference` may be from the true derivative.
  double uncertainty;

  /// The largest relative error that the entries which passed may have.
  double resolution;
  /// The entries of all inputs, and how many were compared.
  size_t entries, checked;
  size_t directions, wrong, unreliable;
  /// How often the function ran.
  size_t runs;
} enzyme_check_result;

static inline void enzyme_print_entry_(const enzyme_check_result *result,
                                       FILE *stream) {
  fprintf(stream, "  worst: argument %zu", result->argument);
  if (result->name)
    fprintf(stream, " (%s)", result->name);
  if (result->length == 1)
    fprintf(stream, ", index %zu", result->index);
  else
    fprintf(stream, ", a direction in the indices %zu to %zu", result->index,
            result->index + result->length - 1);
  fprintf(stream, ": gradient %.9g", result->gradient);
  if (result->status != ENZYME_CHECK_NOT_FINITE)
    fprintf(stream, ", finite difference %.9g +- %.2g", result->difference,
            result->uncertainty);
  fprintf(stream, "\n");
}

static inline void enzyme_print_(const enzyme_check_result *result,
                                 const char *function, FILE *stream) {
  bool is_open = result->status == ENZYME_CHECK_UNRELIABLE ||
                 result->status == ENZYME_CHECK_KINK ||
                 result->status == ENZYME_CHECK_NOT_REPEATABLE;
  fprintf(stream, "gradient check%s%s ", function ? " of " : "",
          function ? function : "");
  if (result->passed)
    fprintf(stream, "passed, to a relative error of %.1e\n",
            result->resolution);
  else
    fprintf(stream, "%s: %s\n", is_open ? "is INCONCLUSIVE" : "FAILED",
            result->reason);
  if (result->argument)
    enzyme_print_entry_(result, stream);
  if (result->status > ENZYME_CHECK_WRONG)
    return;
  fprintf(stream, "  compared %zu of %zu entries", result->checked,
          result->entries);
  if (result->directions)
    fprintf(stream, " and %zu random directions", result->directions);
  if (!result->passed)
    fprintf(stream, ": %zu wrong, %zu unreliable", result->wrong,
            result->unreliable);
  fprintf(stream, "\n");
}

// NOLINTEND(modernize-*,readability-identifier-naming)

#endif // ENZYME_DETAIL_REPORT_H
