#include "bind/reclaim.h"

#include "core/memory.h"

#include <stdlib.h>

enum { SPARE_BYTES_OF_A_SIZE = 256 << 10, LARGEST_HEADER = 64 };

static void *take_spare(olb_reclaimer *self, size_t bytes) {
  void **block = self->spares[bytes].newest;
  self->spares[bytes].newest = *block;
  self->spares[bytes].room += bytes;
  return block;
}

static bool keep_spare(olb_reclaimer *self, void **block, size_t bytes) {
  if (bytes > OLB_LARGEST_SPARE || self->spares[bytes].room < bytes)
    return false;
  *block = self->spares[bytes].newest;
  self->spares[bytes].newest = block;
  self->spares[bytes].room -= bytes;
  return true;
}

/* A box fills the end of its block, after Lua's header. */
static void release_if_box(char *block, size_t bytes) {
  size_t header = bytes - OLB_TENSOR_BOX_BYTES;
  if (header > LARGEST_HEADER || header % _Alignof(olb_tensor_box) != 0)
    return;
  olb_tensor_box *box = (olb_tensor_box *)(block + header);
  if (box->seal != olb_seal_of(box))
    return;
  box->seal = 0;
  ol_tensor_release(&box->tensor);
}

static void *stop_reclaiming(olb_reclaimer *self, size_t interpreter_bytes) {
  for (size_t bytes = 1; bytes <= OLB_LARGEST_SPARE; bytes++)
    while (self->spares[bytes].newest)
      self->allocate(self->data, take_spare(self, bytes), bytes, 0);
  self->allocate(self->data, self->interpreter, interpreter_bytes, 0);
  free(self);
  return NULL;
}

void *olb_reclaim(void *reclaimer, void *block, size_t old_bytes, size_t bytes) {
  olb_reclaimer *self = reclaimer;
  if (!block && bytes <= OLB_LARGEST_SPARE && self->spares[bytes].newest)
    return take_spare(self, bytes);
  if (block && bytes == 0) {
    if (block == self->interpreter)
      return stop_reclaiming(self, old_bytes);
    release_if_box(block, old_bytes);
    if (keep_spare(self, block, old_bytes))
      return NULL;
  }
  return self->allocate(self->data, block, old_bytes, bytes);
}

void *olb_start_reclaiming(lua_State *L, size_t bytes) {
  olb_reclaimer *self = calloc(1, bytes);
  if (!self)
    return NULL;
  self->allocate = lua_getallocf(L, &self->data);
  /* Odd sizes are strings', and too many to keep; but a box has one too. */
  for (size_t size = sizeof(void *); ol_keep_spares() && size <= OLB_LARGEST_SPARE; size++)
    if (size % 8 == 0 || size % 8 == OLB_TENSOR_BOX_BYTES % 8)
      self->spares[size].room = SPARE_BYTES_OF_A_SIZE;
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  self->interpreter = lua_getextraspace(lua_tothread(L, -1));
  lua_pop(L, 1);
  lua_setallocf(L, olb_reclaim, self);
  return self;
}
