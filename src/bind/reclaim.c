#include "bind/reclaim.h"

#include "core/memory.h"

#include <stdlib.h>

enum { MOST_SPARES = 4096, LARGEST_HEADER = 64 };

static void *take_spare(olb_reclaimer *self) {
  void **block = self->spare;
  self->spare = *block;
  self->spares_wanted++;
  return block;
}

/* A box fills the end of its block, after Lua's header. */
static olb_tensor_box *box_in(char *block, size_t bytes) {
  size_t header = bytes - OLB_TENSOR_BOX_BYTES;
  if (header > LARGEST_HEADER || header % _Alignof(olb_tensor_box) != 0)
    return NULL;
  olb_tensor_box *box = (olb_tensor_box *)(block + header);
  return box->seal == olb_seal_of(box) ? box : NULL;
}

/* Releases the tensor if the block is a box. True if it keeps the block for the next one. */
static bool recycle(olb_reclaimer *self, void *block, size_t bytes) {
  olb_tensor_box *box = box_in(block, bytes);
  if (!box)
    return false;
  box->seal = 0;
  ol_tensor_release(&box->tensor);
  if (self->spares_wanted == 0)
    return false;
  self->spares_wanted--;
  *(void **)block = self->spare;
  self->spare = block;
  self->spare_bytes = bytes;
  return true;
}

static void *stop_reclaiming(olb_reclaimer *self, size_t interpreter_bytes) {
  while (self->spare)
    self->allocate(self->data, take_spare(self), self->spare_bytes, 0);
  self->allocate(self->data, self->interpreter, interpreter_bytes, 0);
  free(self);
  return NULL;
}

void *olb_reclaim(void *reclaimer, void *block, size_t old_bytes, size_t bytes) {
  olb_reclaimer *self = reclaimer;
  if (!block) {
    if (bytes == self->spare_bytes && self->spare)
      return take_spare(self);
  } else if (bytes == 0) {
    if (recycle(self, block, old_bytes))
      return NULL;
    if (block == self->interpreter)
      return stop_reclaiming(self, old_bytes);
  }
  return self->allocate(self->data, block, old_bytes, bytes);
}

void *olb_start_reclaiming(lua_State *L, size_t bytes) {
  olb_reclaimer *self = calloc(1, bytes);
  if (!self)
    return NULL;
  self->allocate = lua_getallocf(L, &self->data);
  self->spares_wanted = ol_keep_spares() ? MOST_SPARES : 0;
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  self->interpreter = lua_getextraspace(lua_tothread(L, -1));
  lua_pop(L, 1);
  lua_setallocf(L, olb_reclaim, self);
  return self;
}
