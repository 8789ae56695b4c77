/* Releases a tensor when Lua frees its userdata. A finalizer would cost as much as a small
 * operation, so this stands in front of the interpreter's allocator instead. */
#pragma once

#include "core/tensor.h"

#include <lua.h>

typedef struct {
  ol_tensor tensor;
  uintptr_t seal; /* tells it from all other memory of its size */
} olb_tensor_box;

/* Lua's own arrays have even sizes. */
enum { OLB_TENSOR_BOX_BYTES = sizeof(olb_tensor_box) + 1 };

/* It differs from box to box, so no stray copy passes. */
static inline uintptr_t olb_seal_of(const olb_tensor_box *box) { return ~(uintptr_t)box; }

/* Pushes a userdata with an empty handle and no metatable. */
static inline ol_tensor *olb_push_tensor_box(lua_State *L) {
  olb_tensor_box *box = lua_newuserdatauv(L, OLB_TENSOR_BOX_BYTES, 0);
  box->tensor.storage = NULL;
  box->seal = olb_seal_of(box);
  return &box->tensor;
}

static inline ol_tensor *olb_test_tensor_box(lua_State *L, int index) {
  olb_tensor_box *box = lua_touserdata(L, index);
  return box && lua_rawlen(L, index) == OLB_TENSOR_BOX_BYTES && box->seal == olb_seal_of(box)
             ? &box->tensor
             : NULL;
}

enum { OLB_LARGEST_SPARE = 256 };

typedef struct {
  lua_Alloc allocate; /* the interpreter's own, which still does the work */
  void *data;
  void *interpreter; /* the last block that lua_close frees */
  /* Freed blocks by their size: the collector frees in bursts, which malloc's caches cannot hold.
   */
  struct {
    void *newest;
    size_t room; /* in bytes */
  } spares[OLB_LARGEST_SPARE + 1];
} olb_reclaimer;

/* Call it once for each interpreter, before its first box. Gives `bytes` of zeroed memory that
 * start with the reclaimer and outlast all of Lua's objects; or NULL, if there is no memory. */
void *olb_start_reclaiming(lua_State *L, size_t bytes);

/* The interpreter's allocator from then on. Its first argument is that memory. */
void *olb_reclaim(void *reclaimer, void *block, size_t old_bytes, size_t bytes);
