// What the plugin generates for each derived type. C and C++.
//
// Note [Steps]
// A model never interprets the description of a derived type. It calls
// `derivedStep`, which the plugin replaces by a choice between the types that
// the form allows. Each gets a function of its own, with typed accesses.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_STEPS_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_STEPS_H

// NOLINTBEGIN(performance-enum-size)

/// Each takes the element `to`; the first four and `MoldStep` read `from`.
enum Step {
  /// Copies the components, and shares what they point to.
  CopyStep,
  /// Intrinsic assignment, which copies allocatable components.
  AssignStep,
  /// The same, but components use their defined assignments.
  AssignComponentsStep,
  /// The type's own defined assignment, if it has one, or else the above.
  AssignDefinedStep,
  InitializeStep,
  /// Deallocates the allocatable components.
  DestroyStep,
  /// Allocates them in the shapes of those of `from`.
  MoldStep,
  /// `to` is the descriptor of a whole array here.
  FinalizeStep,
  ElementalFinalStep,
  FinalizeComponentsStep,
};

/// How an assignment treats its left side.
enum AssignFlags {
  Finalizes = 1,
  /// An allocatable keeps the length of its characters.
  KeepsLength = 2,
  /// An allocatable takes the dynamic type of the right side.
  TakesType = 4,
  /// It takes the right side's lower bounds, even if the shapes agree.
  TakesBounds = 8,
  /// The two sides do not overlap.
  IsApart = 16,
};

// NOLINTEND(performance-enum-size)

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_STEPS_H
