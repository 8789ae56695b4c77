#include "graph/index.h"

enum { FIRST_CAPACITY = 32 };

bool ol_index_grow(ol_index *index, ol_error *err) {
  int64_t capacity = index->capacity ? 4 * index->capacity : FIRST_CAPACITY;
  ol_index_entry *entries = ol_alloc_zero(capacity, sizeof *entries, err);
  if (!entries)
    return false;
  for (int64_t i = 0; i < index->capacity; i++) {
    if (index->entries[i].id == 0)
      continue;
    int64_t at = index->entries[i].hash;
    while (entries[at & (capacity - 1)].id)
      at++;
    entries[at & (capacity - 1)] = index->entries[i];
  }
  ol_free(index->entries);
  index->entries = entries;
  index->capacity = capacity;
  return true;
}

void ol_index_clear(ol_index *index) {
  if (index->capacity > FIRST_CAPACITY) {
    ol_free(index->entries);
    *index = (ol_index){0};
  } else if (index->count) {
    memset(index->entries, 0, FIRST_CAPACITY * sizeof *index->entries);
    index->count = 0;
  }
}
