// Estimates one derivative from central differences. Not for direct use.
//
// No single step suits every function, so the steps form a ladder. Each three
// neighbouring rungs give an extrapolated slope and a bound on its error. The
// climb ends as soon as one such window confirms the expected value.

#ifndef ENZYME_DETAIL_DIFFERENCES_H
#define ENZYME_DETAIL_DIFFERENCES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is also C.

// Not a power of 2, at which rounding errors would repeat from rung to rung.
#define ENZYME_RUNG_RATIO_ 2.137
#define ENZYME_MAX_RUNGS_ 44
// From here on, a step changes only the lower half of a double's digits.
#define ENZYME_FINE_RUNG_ 23

// How many of its error bounds a slope may be off.
#define ENZYME_MARGIN_ 3

typedef struct {
  double step;
  /// How much the function changes at `+step` and at `-step`.
  double up, down;
  /// The least rounding error in those changes.
  double noise;
} enzyme_rung_;

typedef struct {
  bool is_finite;
  /// The function did not change at all.
  bool is_flat;
  double slope, error;
  /// How much the slope differs between the two sides.
  double jump;
} enzyme_estimate_;

typedef struct {
  enzyme_rung_ rungs[ENZYME_MAX_RUNGS_];
  /// Rungs `first` to `last` are known. The first has the largest step.
  int first, last;
  int start, count;
  double top;
} enzyme_ladder_;

static inline double enzyme_abs_(double x) { return x < 0 ? -x : x; }

static inline double enzyme_max_(double a, double b) { return a < b ? b : a; }

static inline double enzyme_min_(double a, double b) { return b < a ? b : a; }

/// Looks at the bits, which -ffast-math cannot assume away.
static inline bool enzyme_is_finite_(double x) {
  volatile union {
    double number;
    uint64_t bits;
  } value;
  value.number = x;
  return (value.bits >> 52 & 0x7ff) != 0x7ff;
}

static inline void enzyme_ladder_begin_(enzyme_ladder_ *ladder, double top,
                                        bool is_single) {
  ladder->top = top;
  ladder->start = is_single ? 2 : 8;
  ladder->count = is_single ? 19 : ENZYME_MAX_RUNGS_;
  ladder->first = ladder->start;
  ladder->last = ladder->start - 1;
}

/// The rung to measure next: three at the usual step, then larger ones, then
/// smaller ones. -1 if none is left.
static inline int enzyme_ladder_next_(const enzyme_ladder_ *ladder) {
  if (ladder->last >= ladder->start + 2 && ladder->first > 0)
    return ladder->first - 1;
  return ladder->last + 1 < ladder->count ? ladder->last + 1 : -1;
}

static inline double enzyme_ladder_step_(const enzyme_ladder_ *ladder,
                                         int rung) {
  double step = ladder->top;
  for (int i = 0; i < rung; ++i)
    step /= ENZYME_RUNG_RATIO_;
  return step;
}

/// The slope from two rungs, without the error of second order.
static inline double enzyme_extrapolate_(const enzyme_rung_ *rungs) {
  double coarse = (rungs[0].up - rungs[0].down) / (2 * rungs[0].step);
  double fine = (rungs[1].up - rungs[1].down) / (2 * rungs[1].step);
  double ratio = rungs[0].step / rungs[1].step;
  return fine + (fine - coarse) / (ratio * ratio - 1);
}

/// The right slope less the left one, without the part that curvature explains.
static inline double enzyme_jump_(const enzyme_rung_ *rungs) {
  double coarse = (rungs[0].up + rungs[0].down) / rungs[0].step;
  double fine = (rungs[1].up + rungs[1].down) / rungs[1].step;
  return fine + (fine - coarse) / (rungs[0].step / rungs[1].step - 1);
}

/// What the three rungs from `index` on say.
static inline enzyme_estimate_ enzyme_window_(const enzyme_ladder_ *ladder,
                                              int index) {
  const enzyme_rung_ *rungs = ladder->rungs + index;
  enzyme_estimate_ window;
  window.is_flat = true;
  for (int i = 0; i < 3; ++i)
    window.is_flat = window.is_flat && rungs[i].up == 0 && rungs[i].down == 0;
  window.slope = enzyme_extrapolate_(rungs + 1);
  double jump = enzyme_jump_(rungs + 1);
  window.error = enzyme_abs_(window.slope - enzyme_extrapolate_(rungs)) +
                 enzyme_abs_(jump) / 2 + rungs[2].noise / rungs[2].step;
  // Rounding errors and smooth terms change from rung to rung. A kink does not.
  bool is_steady =
      enzyme_abs_(jump - enzyme_jump_(rungs)) < enzyme_abs_(jump) / 4;
  window.jump = is_steady ? enzyme_abs_(jump) : 0;
  window.is_finite =
      enzyme_is_finite_(window.slope) && enzyme_is_finite_(window.error);
  return window;
}

static inline bool enzyme_is_significant_(enzyme_estimate_ estimate) {
  return estimate.error < enzyme_abs_(estimate.slope) / 30;
}

static inline bool enzyme_contradict_(enzyme_estimate_ a, enzyme_estimate_ b) {
  return enzyme_abs_(a.slope - b.slope) > ENZYME_MARGIN_ * (a.error + b.error);
}

/// Whether `finer`, with its smaller steps, is to be believed over `best`.
static inline bool enzyme_is_better_(enzyme_estimate_ finer,
                                     enzyme_estimate_ best) {
  if (!best.is_finite)
    return true;
  if (!enzyme_contradict_(finer, best))
    return finer.error < best.error;
  // A derivative is a limit, but a function that stops changing has only run
  // out of digits.
  return !finer.is_flat &&
         (enzyme_is_significant_(finer) || !enzyme_is_significant_(best));
}

/// Fills in the windows of the known rungs.
static inline void enzyme_ladder_windows_(const enzyme_ladder_ *ladder,
                                          enzyme_estimate_ *windows) {
  // What disturbs a small step is also present at each larger one.
  double noise = 0;
  for (int i = ladder->last - 2; i >= ladder->first; --i) {
    windows[i] = enzyme_window_(ladder, i);
    if (!windows[i].is_finite)
      continue;
    double step = ladder->rungs[i + 2].step;
    noise = enzyme_max_(noise, windows[i].error * step);
    windows[i].error = noise / step;
  }
}

/// The most trustworthy window of the known rungs.
static inline enzyme_estimate_
enzyme_ladder_best_(const enzyme_ladder_ *ladder) {
  enzyme_estimate_ windows[ENZYME_MAX_RUNGS_], best;
  memset(&best, 0, sizeof best);
  enzyme_ladder_windows_(ladder, windows);
  for (int i = ladder->first; i <= ladder->last - 2; ++i)
    if (windows[i].is_finite && enzyme_is_better_(windows[i], best))
      best = windows[i];
  return best;
}

/// A step that vanishes in an intermediate leaves a clean slope of the other
/// terms, which looks just like a narrow feature. So this finds the sharpest
/// window that backs `expected` against `best`; it is not finite if none does.
static inline enzyme_estimate_
enzyme_ladder_rival_(const enzyme_ladder_ *ladder, enzyme_estimate_ best,
                     double expected) {
  enzyme_estimate_ windows[ENZYME_MAX_RUNGS_], rival;
  memset(&rival, 0, sizeof rival);
  enzyme_ladder_windows_(ladder, windows);
  bool is_backed = false;
  for (int i = ladder->first; i <= ladder->last - 2; ++i) {
    enzyme_estimate_ window = windows[i];
    // A window without any error has underflowed.
    if (!window.is_finite || window.is_flat || window.error == 0 ||
        !enzyme_contradict_(window, best) ||
        enzyme_abs_(window.slope - expected) > ENZYME_MARGIN_ * window.error)
      continue;
    // Steps across a real feature give vague slopes too, but few are so narrow.
    is_backed =
        is_backed || enzyme_is_significant_(window) || i >= ENZYME_FINE_RUNG_;
    if (!rival.is_finite || window.error < rival.error)
      rival = window;
  }
  rival.is_finite = is_backed;
  return rival;
}

/// The reverse: whether only the finest steps back `estimate`, against a clear
/// slope at larger ones. A gradient may lack the very term that has vanished.
static inline bool enzyme_ladder_doubts_(const enzyme_ladder_ *ladder,
                                         enzyme_estimate_ estimate) {
  enzyme_estimate_ windows[ENZYME_MAX_RUNGS_];
  enzyme_ladder_windows_(ladder, windows);
  int rival = -1;
  for (int i = ladder->first; i <= ladder->last - 2 && i < ENZYME_FINE_RUNG_;
       ++i) {
    if (!windows[i].is_finite)
      continue;
    if (enzyme_contradict_(windows[i], estimate))
      rival = enzyme_is_significant_(windows[i]) ? i : rival;
    else if (rival >= 0 && enzyme_contradict_(windows[i], windows[rival]))
      return false;
  }
  return rival >= 0 && ladder->last - 2 >= ENZYME_FINE_RUNG_;
}

/// Whether the function has a kink or a jump at the point, at most steps.
static inline bool enzyme_ladder_is_rough_(const enzyme_ladder_ *ladder) {
  int rough = 0;
  for (int i = ladder->first; i <= ladder->last - 2; ++i) {
    enzyme_estimate_ window = enzyme_window_(ladder, i);
    const enzyme_rung_ *rung = ladder->rungs + i;
    double change = rung[0].up - rung[0].down;
    double later = rung[2].up - rung[2].down;
    bool is_step = enzyme_abs_(later) > 1000 * rung[2].noise &&
                   enzyme_abs_(change - later) < enzyme_abs_(later) / 4;
    rough += window.is_finite && (is_step || window.jump > window.error);
  }
  return 3 * rough > ladder->last - ladder->first;
}

/// How steep the function is to either side, at the usual step.
static inline double enzyme_ladder_steepness_(const enzyme_ladder_ *ladder) {
  const enzyme_rung_ *rung = ladder->rungs + ladder->start;
  double steepness =
      enzyme_max_(enzyme_abs_(rung->up), enzyme_abs_(rung->down)) / rung->step;
  return enzyme_is_finite_(steepness) ? steepness : 0;
}

// NOLINTEND(modernize-*,readability-identifier-naming)

#endif // ENZYME_DETAIL_DIFFERENCES_H
