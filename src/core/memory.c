#include "core/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Sits just below each block. */
typedef struct {
  void *origin; /* what malloc returned */
  void *older;  /* the next block of the same pool */
  size_t bytes;
} header;

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };
static const size_t LARGEST_BLOCK = (size_t)1 << 46;

static atomic_size_t bytes_in_use, blocks_made;

static header *header_of(const void *block) { return (header *)block - 1; }

static char *align_up(char *address, size_t alignment) {
  return address + (-(uintptr_t)address & (alignment - 1));
}

/* Lua's collector frees tensors in bursts, which malloc's own small caches cannot hold. So each
 * thread keeps freed blocks, in lists by size: four sizes to each power of two. */
enum { SMALLEST_SPARE = 128, LARGEST_SPARE = 256 << 10, SPARE_LISTS = 48 };
/* A few larger ones spare a loop over large tensors the kernel's zeroing of fresh pages. */
enum { LARGE_SPARES = 4, LARGEST_LARGE_SPARE = 32 << 20 };
#if defined(__SANITIZE_ADDRESS__) || defined(OL_NO_SPARES)
enum { MOST_SPARE_BYTES = 0 }; /* reuse would hide a use after free, or a refused allocation */
#else
enum { MOST_SPARE_BYTES = 4 << 20 };
#endif

static _Thread_local struct {
  void *newest[SPARE_LISTS];
  size_t bytes;
  void *large[LARGE_SPARES];
} spares;

/* The list for blocks of `*bytes`, which it rounds up to that list's size; or NULL. */
static void **spare_list(size_t *bytes) {
  if (*bytes > LARGEST_SPARE || MOST_SPARE_BYTES == 0)
    return NULL;
  size_t below = *bytes > SMALLEST_SPARE ? *bytes - 1 : SMALLEST_SPARE - 1;
  int shift = 61 - __builtin_clzll(below);
  *bytes = ((below >> shift) + 1) << shift;
  return &spares.newest[(size_t)(shift - 4) * 4 + (below >> shift) - 7];
}

/* A large spare of just this size. A miss frees them all, so they never add to the peak. */
static char *take_large_spare(size_t bytes) {
  char *found = NULL;
  for (int i = LARGE_SPARES - 1; i >= 0 && !found; i--)
    if (spares.large[i] && header_of(spares.large[i])->bytes == bytes) {
      found = spares.large[i];
      spares.large[i] = NULL;
    }
  for (int i = 0; i < LARGE_SPARES && !found; i++) {
    free(spares.large[i] ? header_of(spares.large[i])->origin : NULL);
    spares.large[i] = NULL;
  }
  return found;
}

static bool keep_large_spare(void *block, size_t bytes) {
  for (int i = 0; MOST_SPARE_BYTES > 0 && bytes <= LARGEST_LARGE_SPARE && i < LARGE_SPARES; i++)
    if (!spares.large[i]) {
      spares.large[i] = block;
      return true;
    }
  return false;
}

static void *hand_out(char *block, void *origin, size_t bytes, size_t bytes_before) {
  *header_of(block) = (header){.origin = origin, .bytes = bytes};
  atomic_fetch_add_explicit(&blocks_made, 1, memory_order_relaxed);
  atomic_fetch_add_explicit(&bytes_in_use, bytes - bytes_before, memory_order_relaxed);
  return block;
}

/* Moves `old`, which may be NULL, to a block of the new size. realloc moves a large block by
 * remapping its pages, so growing one never holds it twice. */
static void *take(void *old, int64_t count, size_t size, bool zero) {
  size_t bytes;
  if (count < 0 || __builtin_mul_overflow((size_t)count, size, &bytes) || bytes > LARGEST_BLOCK)
    return NULL;
  size_t room = bytes;
  void **list = spare_list(&room);
  if (!old && list && *list) {
    char *spare = *list;
    *list = header_of(spare)->older;
    spares.bytes -= room;
    return hand_out(zero ? memset(spare, 0, bytes) : spare, header_of(spare)->origin, bytes, 0);
  }
  char *large = list ? NULL : take_large_spare(old || zero ? 0 : bytes);
  if (large)
    return hand_out(large, header_of(large)->origin, bytes, 0);
  header was = old ? *header_of(old) : (header){0};
  size_t old_offset = (uintptr_t)old - (uintptr_t)was.origin;
  size_t padded = room + sizeof(header) + OL_ALIGNMENT;
  char *origin = zero ? calloc(1, padded) : realloc(was.origin, padded);
  if (!origin)
    return NULL;
  char *block = align_up(origin + sizeof(header), OL_ALIGNMENT);
  if (old && block != origin + old_offset)
    memmove(block, origin + old_offset, was.bytes < bytes ? was.bytes : bytes);
  if (bytes >= HUGE_PAGE) {
    /* For all of its pages: a mapping with mixed advice cannot be remapped. */
    size_t into_page = (uintptr_t)origin % PAGE;
    madvise(origin - into_page, into_page + malloc_usable_size(origin), MADV_HUGEPAGE);
  }
  return hand_out(block, origin, bytes, was.bytes);
}

static ol_status refuse(double bytes, ol_error *err) {
  return ol_fail(err, OL_NO_MEMORY, "not enough memory: cannot allocate %.3g MB", bytes / 1e6);
}

static void *take_or_fail(int64_t count, size_t size, bool zero, ol_error *err) {
  void *block = take(NULL, count, size, zero);
  if (!block)
    refuse((double)count * (double)size, err);
  return block;
}

void *ol_alloc(int64_t count, size_t size, ol_error *err) {
  return take_or_fail(count, size, false, err);
}

void *ol_alloc_zero(int64_t count, size_t size, ol_error *err) {
  return take_or_fail(count, size, true, err);
}

void ol_free(void *block) {
  if (!block)
    return;
  size_t room = header_of(block)->bytes;
  atomic_fetch_sub_explicit(&bytes_in_use, room, memory_order_relaxed);
  void **list = spare_list(&room);
  if (!list && keep_large_spare(block, room))
    return;
  if (!list || spares.bytes + room > MOST_SPARE_BYTES) {
    free(header_of(block)->origin);
    return;
  }
  header_of(block)->older = *list;
  *list = block;
  spares.bytes += room;
}

size_t ol_capacity(const void *block) { return block ? header_of(block)->bytes : 0; }

ol_status ol_resize(void *array, int64_t count, size_t size, ol_error *err) {
  void *block;
  memcpy(&block, array, sizeof block);
  block = take(block, count, size, false);
  if (!block)
    return refuse((double)count * (double)size, err);
  memcpy(array, &block, sizeof block);
  return OL_OK;
}

ol_status ol_reserve(void *array, int64_t needed, size_t size, ol_error *err) {
  void *old;
  memcpy(&old, array, sizeof old);
  size_t held = ol_capacity(old), wanted;
  if (old && !__builtin_mul_overflow(needed, size, &wanted) && wanted <= held)
    return OL_OK;
  return ol_resize(array, ol_max(ol_max(needed, 16), 2 * (int64_t)(held / size)), size, err);
}

size_t ol_allocation_count(void) {
  return atomic_load_explicit(&blocks_made, memory_order_relaxed);
}

size_t ol_memory_in_use(void) { return atomic_load_explicit(&bytes_in_use, memory_order_relaxed); }

static void *pool_take(ol_pool *pool, int64_t count, size_t size, bool zero) {
  void *block = take(NULL, count, size, zero);
  if (!block) {
    if (pool->refused == 0)
      pool->refused = count ? (double)count * (double)size : 1;
    return NULL;
  }
  header_of(block)->older = pool->newest;
  pool->newest = block;
  pool->bytes += header_of(block)->bytes;
  return block;
}

void *ol_pool_take(ol_pool *pool, int64_t count, size_t size) {
  return pool_take(pool, count, size, true);
}

void *ol_pool_take_raw(ol_pool *pool, int64_t count, size_t size) {
  return pool_take(pool, count, size, false);
}

ol_status ol_pool_check(const ol_pool *pool, ol_error *err) {
  return pool->refused == 0 ? OL_OK : refuse(pool->refused, err);
}

void ol_pool_free(ol_pool *pool) {
  for (void *block = pool->newest; block;) {
    void *older = header_of(block)->older;
    ol_free(block);
    block = older;
  }
  *pool = (ol_pool){0};
}
