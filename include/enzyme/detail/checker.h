// Compares a gradient with differences, entry by entry. Not for direct use.
//
// C has no closures, so the caller owns the loop, and runs the function once in
// each round:
//
//   begin; fill each `gradient`; while (next) `value` = f(...); end;

#ifndef ENZYME_DETAIL_CHECKER_H
#define ENZYME_DETAIL_CHECKER_H

// -ffast-math would reorder sums whose order is the point.
#ifdef __clang__
#pragma float_control(precise, on, push)
#endif

#include "verdict.h"

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is also C.

/// How far the objective is from that of a plain run. Subtracting each output
/// by itself keeps a large one from drowning the rest.
static inline double enzyme_change_(const enzyme_checker_ *checker,
                                    double *noise) {
  double change = checker->value - checker->baseline;
  double size = enzyme_abs_(checker->value);
  for (size_t i = 0; i < checker->array_count; ++i) {
    const enzyme_array_ *array = checker->arrays + i;
    for (size_t j = 0; array->baseline && j < array->count; ++j) {
      double now = enzyme_get_(array, array->data, j);
      change += enzyme_output_weight_(checker, i, j) *
                (now - enzyme_get_(array, array->baseline, j));
      size = enzyme_max_(size, enzyme_abs_(now));
    }
  }
  *noise = checker->epsilon * size;
  return change;
}

/// Looks at every entry of the gradient, even if only some are compared.
static inline bool enzyme_scan_gradient_(enzyme_checker_ *checker) {
  for (size_t i = 0; i < checker->array_count; ++i) {
    const enzyme_array_ *array = checker->arrays + i;
    for (size_t j = 0; array->roles & ENZYME_IS_INPUT_ && j < array->count;
         ++j) {
      double entry = enzyme_get_(array, array->gradient, j);
      double size = enzyme_abs_(enzyme_get_(array, array->saved, j));
      if (!enzyme_is_finite_(entry)) {
        enzyme_name_entry_(checker, i, j, j + 1);
        checker->result.gradient = entry;
        return enzyme_give_up_(checker, ENZYME_CHECK_NOT_FINITE,
                               "the gradient is not finite");
      }
      entry = enzyme_abs_(entry);
      checker->largest = enzyme_max_(checker->largest, entry);
      checker->largest_effect =
          enzyme_max_(checker->largest_effect, entry * (size > 0 ? size : 1));
      checker->gradient_size =
          enzyme_max_(checker->gradient_size, entry * enzyme_max_(size, 1));
    }
  }
  return true;
}

static inline bool enzyme_take_baseline_(enzyme_checker_ *checker) {
  checker->baseline = checker->value;
  for (size_t i = 0; i < checker->array_count; ++i) {
    enzyme_array_ *array = checker->arrays + i;
    if (array->baseline && array->count > 0)
      memcpy(array->baseline, array->data, enzyme_bytes_(array));
  }
  double noise = 0;
  if (!enzyme_is_finite_(checker->value) ||
      !enzyme_is_finite_(enzyme_change_(checker, &noise)))
    return enzyme_give_up_(checker, ENZYME_CHECK_NOT_FINITE,
                           "the function's result or an output is not finite");
  return enzyme_scan_gradient_(checker);
}

/// A parallel sum may round differently from run to run.
static inline bool enzyme_check_repeat_(enzyme_checker_ *checker) {
  double noise = 0, change = enzyme_change_(checker, &noise);
  if (enzyme_is_finite_(change) && enzyme_abs_(change) <= 64 * noise)
    return true;
  checker->result.argument = 0;
  return enzyme_give_up_(checker, ENZYME_CHECK_NOT_REPEATABLE,
                         "the function gives different results for the same "
                         "input; fix its random seed, and reset its state");
}

/// The size of the steps of one entry, relative to those of the ladder.
static inline double enzyme_scale_(const enzyme_checker_ *checker,
                                   size_t index) {
  const enzyme_array_ *array = checker->arrays + checker->probe.array;
  double size = enzyme_abs_(enzyme_get_(array, array->saved, index));
  double least = array->element_size == sizeof(float) ? 1e-30 : 1e-280;
  if (size < least || (checker->probe.is_second && size < 1))
    size = 1;
  double limit = 2 * checker->options.max_step;
  return limit > 0 && size > limit ? limit : size;
}

/// The probe's direction. That of a single entry is 1, so that its derivative
/// is the gradient's entry.
static inline double enzyme_direction_(const enzyme_checker_ *checker,
                                       size_t index) {
  const enzyme_probe_ *probe = &checker->probe;
  return probe->end - probe->begin == 1 ? 1
                                        : enzyme_weight_(probe->seed, index) *
                                              enzyme_scale_(checker, index);
}

static inline void enzyme_begin_ladder_(enzyme_checker_ *checker) {
  enzyme_probe_ *probe = &checker->probe;
  const enzyme_array_ *array = checker->arrays + probe->array;
  probe->expected = probe->terms = probe->typical = 0;
  for (size_t i = probe->begin; i < probe->end; ++i) {
    double term =
        enzyme_get_(array, array->gradient, i) * enzyme_direction_(checker, i);
    probe->expected += term;
    probe->terms = enzyme_max_(probe->terms, enzyme_abs_(term));
    probe->typical += enzyme_abs_(term);
  }
  // Random signs leave one part in the square root of their number.
  for (size_t count = probe->end - probe->begin; count >= 4; count /= 4)
    probe->typical /= 2;
  bool is_entry = probe->end - probe->begin == 1;
  enzyme_ladder_begin_(
      &probe->ladder, (is_entry ? enzyme_scale_(checker, probe->begin) : 1) / 2,
      checker->is_single);
  probe->rung = enzyme_ladder_next_(&probe->ladder);
  probe->is_down = false;
}

static inline void enzyme_begin_probe_(enzyme_checker_ *checker, size_t begin,
                                       size_t end) {
  enzyme_probe_ *probe = &checker->probe;
  probe->begin = begin;
  probe->end = end;
  probe->is_second = probe->is_rough = probe->is_disputed = false;
  probe->steepness = 0;
  enzyme_begin_ladder_(checker);
}

/// `drawn`, unless an input from `begin` to `end` is far smaller. A direction
/// moves each input in proportion, and so says little of that one.
static inline size_t enzyme_prefer_small_(const enzyme_array_ *array,
                                          size_t begin, size_t end,
                                          size_t drawn) {
  double least = enzyme_abs_(enzyme_get_(array, array->saved, drawn)) / 100;
  for (size_t i = begin; i < end; ++i) {
    double size = enzyme_abs_(enzyme_get_(array, array->saved, i));
    if (size > 0 && size < least) {
      least = size;
      drawn = i;
    }
  }
  return drawn;
}

/// The entry `number` of a sample of `entries`: one from each stretch, and both
/// ends, where indexing goes wrong.
static inline size_t enzyme_sample_(const enzyme_array_ *array, size_t number,
                                    size_t entries, uint64_t seed) {
  if (number + 1 == entries)
    return array->count - 1;
  if (number == 0)
    return 0;
  size_t width = array->count / entries, extra = array->count % entries;
  size_t begin = number * width + (number < extra ? number : extra);
  return enzyme_prefer_small_(array, begin, begin + width + (number < extra),
                              begin + seed % width);
}

/// Begins the next entry or direction. False if there is none.
static inline bool enzyme_next_probe_(enzyme_checker_ *checker) {
  enzyme_probe_ *probe = &checker->probe;
  for (; probe->array < checker->array_count;
       ++probe->array, checker->probes = 0) {
    const enzyme_array_ *array = checker->arrays + probe->array;
    size_t count = array->count, entries = checker->options.entries;
    size_t directions = checker->options.directions, number = checker->probes++;
    if (!(array->roles & ENZYME_IS_INPUT_))
      continue;
    if (count <= entries)
      entries = count;
    else if (directions == 0)
      directions = 2;
    probe->seed = enzyme_random_(~checker->options.seed, number);
    if (number < entries) {
      size_t index = enzyme_sample_(array, number, entries, probe->seed);
      ++checker->result.checked;
      enzyme_begin_probe_(checker, index, index + 1);
      return true;
    }
    if (number - entries < directions && count > 1) {
      ++checker->result.directions;
      enzyme_begin_probe_(checker, 0, count);
      return true;
    }
  }
  return false;
}

/// Moves the inputs to where the probe's next run is to be.
static inline void enzyme_perturb_(enzyme_checker_ *checker) {
  enzyme_probe_ *probe = &checker->probe;
  const enzyme_array_ *array = checker->arrays + probe->array;
  double step = enzyme_ladder_step_(&probe->ladder, probe->rung);
  if (probe->end - probe->begin == 1) {
    // A step that the entry's type can take exactly.
    double size = enzyme_abs_(enzyme_get_(array, array->saved, probe->begin));
    volatile double reached = size + step;
    if (array->element_size == sizeof(float))
      reached = (double)(float)reached;
    step = reached - size;
  }
  probe->ladder.rungs[probe->rung].step = step;
  for (size_t i = probe->begin; i < probe->end; ++i)
    enzyme_set_(array, array->data, i,
                enzyme_get_(array, array->saved, i) +
                    (probe->is_down ? -step : step) *
                        enzyme_direction_(checker, i));
}

/// Notes the run. Returns whether that completes a rung.
static inline bool enzyme_record_(enzyme_checker_ *checker) {
  enzyme_probe_ *probe = &checker->probe;
  enzyme_ladder_ *ladder = &probe->ladder;
  enzyme_rung_ *rung = ladder->rungs + probe->rung;
  const enzyme_array_ *array = checker->arrays + probe->array;
  double noise = 0, change = enzyme_change_(checker, &noise);
  // The function rounds what it computes from its input, too.
  double size =
      probe->end - probe->begin == 1
          ? enzyme_abs_(enzyme_get_(array, array->saved, probe->begin))
          : 1;
  noise += checker->epsilon * size / rung->step * enzyme_abs_(change);
  probe->is_down = !probe->is_down;
  if (probe->is_down) {
    rung->up = change;
    rung->noise = noise;
    return false;
  }
  rung->down = change;
  rung->noise = enzyme_max_(rung->noise, noise);
  if (probe->rung < ladder->first)
    ladder->first = probe->rung;
  else
    ladder->last = probe->rung;
  return true;
}

/// Ends a probe and begins the next. A wrong direction is halved until one
/// entry is left. False if no probe is.
static inline bool enzyme_conclude_(enzyme_checker_ *checker,
                                    enzyme_estimate_ estimate) {
  enzyme_check_status status = enzyme_verdict_(checker, estimate);
  if (status == ENZYME_CHECK_PASSED && !checker->probe.is_second &&
      enzyme_ladder_doubts_(&checker->probe.ladder, estimate))
    status = ENZYME_CHECK_UNRELIABLE;
  size_t begin = checker->probe.begin, end = checker->probe.end;
  bool is_wrong = status == ENZYME_CHECK_WRONG;
  bool is_known = checker->result.status == ENZYME_CHECK_WRONG &&
                  checker->result.length == 1;
  size_t suspect_end = checker->suspect_end;
  if (is_wrong || !suspect_end)
    enzyme_rank_(checker, estimate, status);
  checker->suspect_end = 0;
  if (is_wrong && end - begin > 1 && !is_known) {
    checker->suspect_end = end;
    enzyme_begin_probe_(checker, begin, begin + (end - begin) / 2);
  } else if (!is_wrong && end < suspect_end) {
    checker->suspect_end = suspect_end;
    enzyme_begin_probe_(checker, end, suspect_end);
  } else {
    return enzyme_next_probe_(checker);
  }
  return true;
}

/// Whether larger steps than those relative to the input are worth a try.
static inline bool enzyme_wants_second_(const enzyme_checker_ *checker,
                                        enzyme_estimate_ estimate) {
  const enzyme_probe_ *probe = &checker->probe;
  bool is_small = false;
  for (size_t i = probe->begin; i < probe->end; ++i)
    is_small = is_small || enzyme_scale_(checker, i) < 0.25;
  bool is_sharp = estimate.is_finite &&
                  estimate.error <= 1e-4 * enzyme_abs_(estimate.slope);
  return is_small && !is_sharp && !probe->is_second && !probe->is_rough;
}

/// Concludes from a whole ladder, or begins a second one.
static inline bool enzyme_end_ladder_(enzyme_checker_ *checker,
                                      enzyme_estimate_ best) {
  enzyme_probe_ *probe = &checker->probe;
  enzyme_estimate_ first = probe->first_estimate;
  probe->is_rough = probe->is_rough || enzyme_ladder_is_rough_(&probe->ladder);
  enzyme_estimate_ rival =
      enzyme_ladder_rival_(&probe->ladder, best, probe->expected);
  if (rival.is_finite && !enzyme_agrees_(checker, best)) {
    probe->is_disputed = true;
    return enzyme_conclude_(checker, rival);
  }
  if (enzyme_wants_second_(checker, best)) {
    probe->first_estimate = best;
    probe->is_second = true;
    enzyme_begin_ladder_(checker);
    return true;
  }
  // The two ladders of a range differ in their direction.
  if (probe->is_second && probe->end - probe->begin == 1 && first.is_finite) {
    bool fits = best.is_finite && !enzyme_contradict_(first, best);
    if (fits ? first.error < best.error
             : !best.is_finite || !first.is_flat || probe->expected == 0)
      best = first;
  }
  return enzyme_conclude_(checker, best);
}

/// Takes in the latest run. False if all probes have ended.
static inline bool enzyme_advance_(enzyme_checker_ *checker) {
  enzyme_probe_ *probe = &checker->probe;
  enzyme_ladder_ *ladder = &probe->ladder;
  if (!enzyme_record_(checker))
    return true;
  int index = probe->rung == ladder->first ? probe->rung : probe->rung - 2;
  if (ladder->last - ladder->first >= 2) {
    enzyme_estimate_ window = enzyme_window_(ladder, index);
    bool is_usual = index == ladder->start;
    if (is_usual && !probe->is_second)
      probe->steepness = enzyme_ladder_steepness_(ladder);
    if (enzyme_confirms_(checker, window))
      return enzyme_conclude_(checker, window);
    // Sparse gradients are common, and larger steps may leave a dead zone.
    if (is_usual && window.is_flat && probe->terms == 0 &&
        enzyme_resolves_(checker, window,
                         enzyme_reference_(checker, window) / 1000))
      return enzyme_conclude_(checker, window);
  }
  probe->rung = enzyme_ladder_next_(ladder);
  return probe->rung >= 0 ||
         enzyme_end_ladder_(checker, enzyme_ladder_best_(ladder));
}

/// Takes in `value` and the outputs of the latest run, and sets the inputs for
/// the next. False if there is none.
static inline bool enzyme_next_(enzyme_checker_ *checker) {
  bool has_probe = false;
  switch (checker->phase) {
  case ENZYME_AT_START_:
    checker->phase = ENZYME_AT_BASELINE_;
    break;
  case ENZYME_AT_BASELINE_:
    if (enzyme_take_baseline_(checker))
      checker->phase = ENZYME_AT_REPEAT_;
    break;
  case ENZYME_AT_REPEAT_:
    has_probe = enzyme_check_repeat_(checker) && enzyme_next_probe_(checker);
    checker->phase = has_probe ? ENZYME_AT_PROBE_ : ENZYME_AT_END_;
    break;
  case ENZYME_AT_PROBE_:
    has_probe = enzyme_advance_(checker);
    checker->phase = has_probe ? ENZYME_AT_PROBE_ : ENZYME_AT_LAST_REPEAT_;
    break;
  case ENZYME_AT_LAST_REPEAT_:
    enzyme_check_repeat_(checker);
    checker->phase = ENZYME_AT_END_;
    break;
  case ENZYME_AT_END_:
    break;
  }
  enzyme_restore_(checker);
  if (has_probe)
    enzyme_perturb_(checker);
  checker->result.runs += checker->phase != ENZYME_AT_END_;
  return checker->phase != ENZYME_AT_END_;
}

/// Restores the arrays, frees what `begin` took, and reports.
static inline enzyme_check_result enzyme_end_(enzyme_checker_ *checker,
                                              const char *function) {
  enzyme_restore_(checker);
  for (size_t i = 0; i < checker->array_count; ++i) {
    free(checker->arrays[i].saved);
    free(checker->arrays[i].own_shadow);
    free(checker->arrays[i].baseline);
  }
  checker->result.passed = checker->result.status == ENZYME_CHECK_PASSED;
  if (!checker->options.quiet)
    enzyme_print_(&checker->result, function,
                  checker->options.stream ? checker->options.stream : stderr);
  return checker->result;
}

// NOLINTEND(modernize-*,readability-identifier-naming)

#ifdef __clang__
#pragma float_control(pop)
#endif

#endif // ENZYME_DETAIL_CHECKER_H
