// What an adapter needs for structs and for tables of rows. It is both C and
// C++, in any standard, and comes before the user's source.

#ifndef ENZYME_MLIR_RUNTIME_FILLING_H
#define ENZYME_MLIR_RUNTIME_FILLING_H

#pragma clang system_header

// NOLINTBEGIN: these are names and casts of C.
#ifdef __cplusplus
typedef bool enzyme_mlir_bool;
#else
typedef _Bool enzyme_mlir_bool;
#endif

/// The guard takes what this prints before an abort for the message.
int enzyme_mlir_print(int, const char *, ...) __asm__("dprintf");

#define ENZYME_MLIR_HELPER static __inline__ __attribute__((always_inline))
#define ENZYME_MLIR_REQUIRE(condition, ...)                                    \
  ((condition) ? (void)0                                                       \
               : (enzyme_mlir_print(2, __VA_ARGS__), __builtin_abort()))

ENZYME_MLIR_HELPER void enzyme_mlir_fit(const char *name, long count,
                                        long room) {
  ENZYME_MLIR_REQUIRE(count <= room,
                      "'%s' has %ld numbers, but its field holds at most %ld\n",
                      name, count, room);
}

ENZYME_MLIR_HELPER void enzyme_mlir_expect(int isOurs, const char *name) {
  ENZYME_MLIR_REQUIRE(isOurs,
                      "the function has pointed '%s' at other memory; load a "
                      "small function that copies from there\n",
                      name);
}

ENZYME_MLIR_HELPER void enzyme_mlir_point(void *field, const void *address) {
  __builtin_memcpy(field, &address, sizeof address);
}

ENZYME_MLIR_HELPER void *enzyme_mlir_allocate(long bytes) {
  void *memory = __builtin_malloc(bytes ? bytes : 1);
  ENZYME_MLIR_REQUIRE(memory, "out of memory for a copy of an argument\n");
  return memory;
}

ENZYME_MLIR_HELPER void *enzyme_mlir_save(const void *from, long bytes) {
  return __builtin_memcpy(enzyme_mlir_allocate(bytes), from, bytes);
}

/// Frees `saved`, which may be null.
ENZYME_MLIR_HELPER void enzyme_mlir_restore(void *to, void *saved, long bytes) {
  if (saved) {
    __builtin_memcpy(to, saved, bytes);
    __builtin_free(saved);
  }
}

/// The addresses of `count` adjacent rows, each of `bytes`.
ENZYME_MLIR_HELPER void **enzyme_mlir_rows(void *block, long count,
                                           long bytes) {
  void **rows = (void **)enzyme_mlir_allocate(count * sizeof(void *));
  long index;
  for (index = 0; index < count; ++index)
    rows[index] = (char *)block + index * bytes;
  return rows;
}

/// Moves the rows into the order of their table, which pivoting changes.
ENZYME_MLIR_HELPER void enzyme_mlir_order(void *const *rows, void *block,
                                          long count, long bytes,
                                          const char *name) {
  char *start = (char *)block, *ordered;
  long index, moved = 0;
  for (index = 0; index < count; ++index) {
    const char *row = (const char *)rows[index];
    enzyme_mlir_expect(row >= start && row <= start + (count - 1) * bytes,
                       name);
    moved += row != start + index * bytes;
  }
  if (!moved)
    return;
  ordered = (char *)enzyme_mlir_allocate(count * bytes);
  for (index = 0; index < count; ++index)
    __builtin_memcpy(ordered + index * bytes, rows[index], bytes);
  enzyme_mlir_restore(block, ordered, count * bytes);
}
// NOLINTEND

#endif // ENZYME_MLIR_RUNTIME_FILLING_H
