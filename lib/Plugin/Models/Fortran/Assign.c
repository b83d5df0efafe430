// Assignment, the copies around a call, and `transfer`.

#include "Assign.h"

#define ASSIGNMENT(name, step, flags)                                          \
  INLINED MODEL("_FortranA" #name, void, fortran##name, Descriptor *to,        \
                const Descriptor *from, const char *file, int line,            \
                Form toForm, Form fromForm) {                                  \
    assign(step, to, from, flags, toForm, fromForm);                           \
  }

ASSIGNMENT(Assign, AssignComponentsStep, Finalizes)
ASSIGNMENT(AssignExplicitLengthCharacter, AssignStep, KeepsLength)
ASSIGNMENT(AssignPolymorphic, AssignComponentsStep, Finalizes | TakesType)

INLINED MODEL("_FortranAAssignTemporary", void, assignTemporary, Descriptor *to,
              const Descriptor *from, const char *file, int line, Form toForm,
              Form fromForm) {
  if (to->base)
    stepEach(InitializeStep, to, toForm);
  assign(AssignStep, to, from, TakesType | IsApart, toForm, fromForm);
}

INLINED MODEL("_FortranACopyInAssign", void, copyIn, Descriptor *temporary,
              const Descriptor *variable, const char *file, int line,
              Form temporaryForm, Form form) {
  clone(CopyStep, temporary, variable, orElementsOf(form, temporaryForm));
}

INLINED MODEL("_FortranACopyOutAssign", void, copyOut, Descriptor *variable,
              Descriptor *temporary, const char *file, int line,
              Form variableForm, Form form) {
  form = orElementsOf(form, variableForm);
  int rank = rankOf(temporary, form);
  if (variable)
    stepStrided(CopyStep, form, variable, rank, temporary, rank,
                derivedTypeOf(temporary, form));
  free(temporary->base);
  temporary->base = NULL;
}

INLINED MODEL("_FortranAShallowCopy", void, shallowCopy, Descriptor *result,
              const Descriptor *source, const char *file, int line,
              Form resultForm, Form form) {
  clone(CopyStep, result, source, orElementsOf(form, resultForm));
  EACH_DIMENSION(j, rankOf(source, form), result->dimensions[j].lower = 1);
}

INLINED MODEL("_FortranAShallowCopyDirect", void, shallowCopyDirect,
              const Descriptor *result, const Descriptor *source,
              const char *file, int line, Form resultForm, Form form) {
  moveElements(CopyStep, result, source, resultForm, form);
}

HELPER void transfer(Descriptor *result, const Descriptor *source,
                     const Descriptor *mold, int64_t count, Form resultForm,
                     Form sourceForm, Form moldForm) {
  takeType(result, mold, resultForm, moldForm);
  if (rankOf(result, resultForm) > 0)
    setBounds(&result->dimensions[0], 1, count);
  allocateElements(result, resultForm);
  LOCAL_DESCRIPTOR(dense);
  clone(CopyStep, dense, source, sourceForm);
  int64_t given = countOf(source, rankOf(source, sourceForm)) *
                  elementSizeOf(source, sourceForm);
  int64_t wanted = count * elementSizeOf(mold, moldForm);
  memcpy(result->base, dense->base, given < wanted ? given : wanted);
  free(dense->base);
}

INLINED MODEL("_FortranATransfer", void, transferAll, Descriptor *result,
              const Descriptor *source, const Descriptor *mold,
              const char *file, int line, Form resultForm, Form sourceForm,
              Form moldForm) {
  int64_t size = elementSizeOf(mold, moldForm), count = 1;
  int64_t bytes = countOf(source, rankOf(source, sourceForm)) *
                  elementSizeOf(source, sourceForm);
  if (rankOf(mold, moldForm) > 0)
    count = size ? (bytes + size - 1) / size : 0;
  transfer(result, source, mold, count, resultForm, sourceForm, moldForm);
}

INLINED MODEL("_FortranATransferSize", void, transferSome, Descriptor *result,
              const Descriptor *source, const Descriptor *mold,
              const char *file, int line, int64_t count, Form resultForm,
              Form sourceForm, Form moldForm) {
  transfer(result, source, mold, count > 0 ? count : 0, resultForm, sourceForm,
           moldForm);
}
