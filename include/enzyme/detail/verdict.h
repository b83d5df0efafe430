// Judges one derivative by its finite difference. Not for direct use.

#ifndef ENZYME_DETAIL_VERDICT_H
#define ENZYME_DETAIL_VERDICT_H

#include "state.h"

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is also C.

static inline double enzyme_size_(const enzyme_probe_ *probe,
                                  enzyme_estimate_ estimate) {
  return enzyme_max_(enzyme_max_(enzyme_abs_(probe->expected), probe->terms),
                     enzyme_abs_(estimate.slope));
}

static inline bool enzyme_agrees_(const enzyme_checker_ *checker,
                                  enzyme_estimate_ estimate) {
  const enzyme_probe_ *probe = &checker->probe;
  return enzyme_abs_(probe->expected - estimate.slope) <=
         checker->options.tolerance * enzyme_size_(probe, estimate) +
             ENZYME_MARGIN_ * estimate.error;
}

/// Whether `window` settles the probe in the gradient's favour.
static inline bool enzyme_confirms_(const enzyme_checker_ *checker,
                                    enzyme_estimate_ window) {
  const enzyme_probe_ *probe = &checker->probe;
  double bound = checker->options.tolerance * enzyme_size_(probe, window);
  return window.is_finite && !window.is_flat && enzyme_is_finite_(bound) &&
         window.error <= bound &&
         enzyme_abs_(probe->expected - window.slope) <= bound;
}

/// Whether an error of `estimate` is small next to `size`.
static inline bool enzyme_resolves_(const enzyme_checker_ *checker,
                                    enzyme_estimate_ estimate, double size) {
  double limit = enzyme_max_(checker->is_single ? 2e-2 : 5e-4,
                             2 * checker->options.tolerance);
  return estimate.is_finite && ENZYME_MARGIN_ * estimate.error <= limit * size;
}

/// The size of the probe's own derivative, and of the slopes next to it.
static inline double enzyme_own_size_(const enzyme_probe_ *probe,
                                      enzyme_estimate_ estimate) {
  return enzyme_max_(enzyme_size_(probe, estimate),
                     enzyme_max_(probe->typical, probe->steepness));
}

/// What an entry's error is measured by: the entry, or else the whole gradient.
/// A huge input elsewhere does not make that larger than its largest entry.
static inline double enzyme_reference_(const enzyme_checker_ *checker,
                                       enzyme_estimate_ estimate) {
  const enzyme_probe_ *probe = &checker->probe;
  const enzyme_array_ *array = checker->arrays + probe->array;
  double input = enzyme_abs_(enzyme_get_(array, array->saved, probe->begin));
  double whole = checker->gradient_size;
  if (probe->end - probe->begin == 1)
    whole = enzyme_min_(whole / enzyme_max_(input, 1), checker->largest);
  return enzyme_max_(enzyme_own_size_(probe, estimate), whole);
}

/// Where the terms of a derivative cancel, their rounding errors remain. The
/// steep slope in a tiny input elsewhere is no such term.
static inline bool enzyme_is_residue_(const enzyme_checker_ *checker,
                                      enzyme_estimate_ estimate) {
  const enzyme_probe_ *probe = &checker->probe;
  const enzyme_array_ *array = checker->arrays + probe->array;
  double input = enzyme_abs_(enzyme_get_(array, array->saved, probe->begin));
  double terms = checker->largest_effect;
  if (probe->end - probe->begin == 1 && input > 0)
    terms /= input;
  terms = enzyme_min_(enzyme_max_(terms, enzyme_own_size_(probe, estimate)),
                      enzyme_reference_(checker, estimate));
  return !enzyme_is_significant_(estimate) &&
         enzyme_abs_(probe->expected - estimate.slope) <=
             16 * checker->epsilon * terms;
}

static inline enzyme_check_status
enzyme_verdict_(const enzyme_checker_ *checker, enzyme_estimate_ estimate) {
  const enzyme_probe_ *probe = &checker->probe;
  double reference = enzyme_reference_(checker, estimate);
  if (!estimate.is_finite || !enzyme_is_finite_(reference) ||
      probe->is_disputed)
    return ENZYME_CHECK_UNRELIABLE;
  bool agrees = enzyme_agrees_(checker, estimate) ||
                enzyme_is_residue_(checker, estimate);
  // A gradient of zeros has no size, but a huge result can hide any slope.
  if (agrees &&
      enzyme_resolves_(checker, estimate, reference > 0 ? reference : 1))
    return ENZYME_CHECK_PASSED;
  // Steps that cross kinks give a vague slope, with an error as vague.
  if (estimate.error > enzyme_abs_(estimate.slope) / 300)
    estimate.error *= 8;
  if (!agrees && !enzyme_agrees_(checker, estimate))
    return ENZYME_CHECK_WRONG;
  return probe->is_rough ? ENZYME_CHECK_KINK : ENZYME_CHECK_UNRELIABLE;
}

/// Keeps the probe in the result if it is the worst so far.
static inline void enzyme_rank_(enzyme_checker_ *checker,
                                enzyme_estimate_ estimate,
                                enzyme_check_status status) {
  enzyme_check_result *result = &checker->result;
  const enzyme_probe_ *probe = &checker->probe;
  bool is_entry = probe->end - probe->begin == 1;
  double off = enzyme_abs_(probe->expected - estimate.slope);
  double size = status == ENZYME_CHECK_WRONG
                    ? enzyme_size_(probe, estimate)
                    : enzyme_reference_(checker, estimate);
  double badness = size > 0 ? off / size : 0;
  if (status == ENZYME_CHECK_PASSED && size > 0)
    result->resolution = enzyme_max_(
        result->resolution, (off + ENZYME_MARGIN_ * estimate.error) / size);
  result->wrong += status == ENZYME_CHECK_WRONG && is_entry;
  result->unreliable +=
      status == ENZYME_CHECK_KINK || status == ENZYME_CHECK_UNRELIABLE;
  // An entry tells more than a direction.
  badness += is_entry ? 4 : 0;
  if (status < result->status ||
      (status == result->status && result->argument &&
       badness <= checker->worst))
    return;
  checker->worst = badness;
  enzyme_name_entry_(checker, probe->array, probe->begin, probe->end);
  result->status = status;
  result->gradient = probe->expected;
  result->difference = estimate.slope;
  result->uncertainty = ENZYME_MARGIN_ * estimate.error;
  result->reason = status == ENZYME_CHECK_WRONG ? "the gradient is wrong"
                   : status == ENZYME_CHECK_KINK
                       ? "the function has a kink or a jump here; "
                         "check at a point nearby"
                   : status == ENZYME_CHECK_PASSED ? "the gradient agrees"
                   : estimate.is_finite
                       ? "rounding errors or nearby kinks drown the differences"
                       : "the function is not finite next to this point";
}

// NOLINTEND(modernize-*,readability-identifier-naming)

#endif // ENZYME_DETAIL_VERDICT_H
