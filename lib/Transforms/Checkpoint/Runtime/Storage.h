// Growing arrays and a hash table. Each function that allocates takes the text
// with which the program stops if it cannot.

#ifndef ENZYMEMLIR_CHECKPOINT_STORAGE_H
#define ENZYMEMLIR_CHECKPOINT_STORAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/// Stands for Messages::stop.
_Noreturn void stop(const char *format, ...);

static inline size_t least(size_t x, size_t y) { return x < y ? x : y; }
static inline size_t most(size_t x, size_t y) { return x < y ? y : x; }

static inline void *checked(void *block, size_t bytes, const char *failure) {
  if (!block)
    stop("%s: it needs %lu more bytes\n", failure, bytes);
  return block;
}

static inline void *allocateZeroed(size_t bytes, const char *failure) {
  return checked(calloc(bytes, 1), bytes, failure);
}

typedef struct {
  void *data;
  size_t capacity;
} Buffer;

/// Makes room for exactly `bytes`, unless there is enough. Drops the contents.
static inline char *fit(Buffer *buffer, size_t bytes, const char *failure) {
  if (bytes > buffer->capacity) {
    free(buffer->data);
    *buffer = (Buffer){checked(malloc(bytes), bytes, failure), bytes};
  }
  return buffer->data;
}

/// Makes room for at least `bytes`, and keeps the contents.
static inline void *grow(Buffer *buffer, size_t bytes, const char *failure) {
  if (bytes > buffer->capacity) {
    bytes = most(bytes, 2 * buffer->capacity);
    *buffer =
        (Buffer){checked(realloc(buffer->data, bytes), bytes, failure), bytes};
  }
  return buffer->data;
}

typedef struct {
  /// Zero in an empty entry.
  uintptr_t key;
  uintptr_t value;
} Entry;

typedef struct {
  Entry *entries;
  size_t capacity, count;
} Table;

/// The entry of `key`, or the empty one where it belongs.
static inline Entry *probe(const Table *table, uintptr_t key) {
  size_t index = key * 0x9e3779b97f4a7c15 >> 32;
  for (;; ++index) {
    Entry *entry = &table->entries[index & (table->capacity - 1)];
    if (entry->key == key || entry->key == 0)
      return entry;
  }
}

/// The value of `key`, or zero.
static inline uintptr_t lookUp(const Table *table, uintptr_t key) {
  return table->count == 0 ? 0 : probe(table, key)->value;
}

static inline void put(Table *table, uintptr_t key, uintptr_t value,
                       const char *failure) {
  if (2 * table->count >= table->capacity) {
    Table old = *table;
    table->capacity = most(2 * old.capacity, 16);
    table->entries = allocateZeroed(table->capacity * sizeof(Entry), failure);
    for (size_t i = 0; i < old.capacity; ++i)
      if (old.entries[i].key != 0)
        *probe(table, old.entries[i].key) = old.entries[i];
    free(old.entries);
  }
  Entry *entry = probe(table, key);
  table->count += entry->key == 0;
  *entry = (Entry){key, value};
}

static inline void clear(Table *table) {
  if (table->count != 0)
    memset(table->entries, 0, table->capacity * sizeof(Entry));
  table->count = 0;
}

#endif // ENZYMEMLIR_CHECKPOINT_STORAGE_H
