// What a random MLIR program is linked with. It takes a seed and the number of
// a check.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW_NUMBER(name)                                                      \
  void show_##name(double value) { printf(#name " %.17g\n", value); }

#define SHOW_ROW(name)                                                         \
  void show_##name(double *allocated, double *aligned, int64_t offset,         \
                   int64_t size, int64_t stride) {                             \
    for (int64_t i = 0; i < size; ++i)                                         \
      printf(#name " %.17g\n", aligned[offset + i * stride]);                  \
  }

SHOW_NUMBER(result)
SHOW_NUMBER(derivative)
SHOW_NUMBER(globals)
SHOW_ROW(memory)
SHOW_ROW(constants)
SHOW_ROW(inner)
SHOW_ROW(shadow)

struct Descriptor {
  char *allocated, *aligned;
  int64_t offset;
  int64_t sizesThenStrides[];
};

struct Unranked {
  int64_t rank;
  struct Descriptor *descriptor;
};

static char *element(const struct Unranked *memref, int64_t position,
                     int64_t elementSize) {
  const int64_t *sizes = memref->descriptor->sizesThenStrides;
  int64_t offset = memref->descriptor->offset;
  for (int64_t i = 0; i < memref->rank; position /= sizes[i++])
    offset += position % sizes[i] * sizes[memref->rank + i];
  return memref->descriptor->aligned + offset * elementSize;
}

// A strided `memref.copy` calls this. MLIR's own is in a library that loads all
// of LLVM, which takes many times as long as a run.
void memrefCopy(int64_t elementSize, const struct Unranked *from,
                const struct Unranked *to) {
  int64_t count = 1;
  for (int64_t i = 0; i < from->rank; ++i)
    count *= from->descriptor->sizesThenStrides[i];
  for (int64_t i = 0; i < count; ++i)
    memcpy(element(to, i, elementSize), element(from, i, elementSize),
           elementSize);
}

int main(int argc, char **argv) {
  char name[64] = "";
  if (argc == 3)
    snprintf(name, sizeof name, "run_%s", argv[1]);
  void (*run)(int64_t) = (void (*)(int64_t))dlsym(dlopen(NULL, RTLD_NOW), name);
  if (!run) {
    fprintf(stderr, "usage: %s SEED CHECK\n", argv[0]);
    return 2;
  }
  run(strtol(argv[2], NULL, 10));
  return 0;
}
