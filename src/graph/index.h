/* A hash index over items that live in someone else's array. Ids are above 0. */
#pragma once

#include "core/memory.h"

#include <string.h>

typedef struct {
  uint32_t hash;
  int32_t id;
} ol_index_entry;

/* It starts as {0}; free `entries` with ol_free. */
typedef struct {
  ol_index_entry *entries;
  int64_t count, capacity;
} ol_index;

/* `bytes` is a multiple of 8. */
static inline uint64_t ol_hash(uint64_t hash, const void *data, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 8) {
    uint64_t word;
    memcpy(&word, (const char *)data + at, 8);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  }
  return hash;
}

bool ol_index_grow(ol_index *index, ol_error *err);
void ol_index_clear(ol_index *index);

/* The id of the item that `matches`. If there is none, `fresh` becomes its id. 0 on failure. */
static inline int32_t ol_index_intern(ol_index *index, uint64_t full_hash,
                                      bool (*matches)(const void *key, int32_t id), const void *key,
                                      int32_t fresh, ol_error *err) {
  if (2 * index->count >= index->capacity && !ol_index_grow(index, err))
    return 0;
  uint32_t hash = (uint32_t)full_hash;
  for (int64_t at = hash;; at++) {
    ol_index_entry *entry = &index->entries[at & (index->capacity - 1)];
    if (entry->id == 0) {
      *entry = (ol_index_entry){hash, fresh};
      index->count++;
      return fresh;
    }
    if (entry->hash == hash && matches(key, entry->id))
      return entry->id;
  }
}
