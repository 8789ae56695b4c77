/* Finds out whether tracing has changed what a function computes, by calling it on plain numbers as
 * well. */
#include "bind/tensors/sparse.h"
#include "bind/trace/function.h"

#include <math.h>

typedef struct {
  olb_function *self;
  ol_question question;
  int64_t size; /* of the output */
  bool agrees;
  double traced, plain; /* an entry that differs */
} check;

static void call_plain(lua_State *L, const check *c, double *output) {
  const olb_function *self = c->self;
  int top = lua_gettop(L);
  luaL_checkstack(L, OL_MAX_DATA + LUA_MINSTACK, NULL);
  olb_recall(L, self);
  lua_getiuservalue(L, top + 1, OLB_CALLEE);
  olb_push_point(L, self->layout, self->base.dtype, c->question.x);
  ol_error err;
  for (int i = 0; i < self->signature.data_count; i++) {
    if (self->signature.data[i].sparse) {
      olb_push_sparse_copy(L, c->question.data[i]);
      continue;
    }
    ol_dtype dtype = self->signature.data[i].dtype;
    const ol_tensor *t = olb_new_tensor(L, dtype, &self->signature.data[i].shape);
    olb_check(L, ol_tensor_write(t, dtype, c->question.data[i], &err), &err);
  }
  olb_push_extras(L, top + 1);
  lua_call(L, lua_gettop(L) - top - 2, 1);
  const olb_layout *layout = olb_push_layout(L, -1);
  for (int64_t i = 0; i < c->size; i++)
    output[i] = NAN;
  if (layout->size == c->size)
    olb_read_point(L, layout, -2, "the function's result", OL_FLOAT64, output);
  lua_settop(L, top);
}

static ol_status replay_output(const check *c, const void *x, double *output, ol_error *err) {
  ol_question question = {.x = x, .data = c->question.data};
  if (c->self->signature.is_vector) {
    question.request = OL_ASK_OUTPUT;
    question.result = output;
  } else {
    question.value = output;
  }
  return ol_replay_latest(&c->self->base, &question, err);
}

static bool within(check *c, const double *traced, const double *plain, const double *slack) {
  double relative = sqrt(c->self->base.program->epsilon) / 8;
  for (int64_t i = 0; i < c->size; i++) {
    c->traced = traced[i];
    c->plain = plain[i];
    bool alike = isfinite(traced[i]) && isfinite(plain[i])
                     ? fabs(traced[i] - plain[i]) <= relative * fabs(plain[i]) + slack[i]
                     : !isfinite(traced[i]) && !isfinite(plain[i]);
    if (!alike)
      return false;
  }
  return true;
}

/* Cancellation can magnify rounding without limit. The recording's own response to nudges of x in
 * its last places shows by how much. */
static void measure_rounding(lua_State *L, const check *c, const double *traced, double *slack) {
  enum { NUDGES = 4, SAFETY = 64 };
  const ol_replayer *base = &c->self->base;
  double *x = olb_take_doubles(L, olb_push_pool(L), 2 * base->size + c->size);
  double *typed = x + base->size, *output = typed + base->size;
  ol_error err;
  for (int nudge = 0; nudge < NUDGES; nudge++) {
    ol_convert(base->size, base->dtype, c->question.x, OL_FLOAT64, x, &err);
    for (int64_t i = 0; i < base->size; i++)
      x[i] += sin((double)(i * NUDGES + nudge + 1)) * (4 << nudge) * base->program->epsilon *
              fmax(fabs(x[i]), 1);
    ol_convert(base->size, OL_FLOAT64, x, base->dtype, typed, &err);
    if (replay_output(c, typed, output, &err) != OL_OK)
      continue;
    for (int64_t i = 0; i < c->size; i++)
      slack[i] = fmax(slack[i], SAFETY * fabs(output[i] - traced[i]));
  }
}

static int compare(lua_State *L) {
  check *c = lua_touserdata(L, 1);
  double *traced = lua_newuserdatauv(L, 3 * (size_t)c->size * sizeof *traced, 0);
  double *plain = traced + c->size,
         *slack = memset(plain + c->size, 0, (size_t)c->size * sizeof *slack);
  ol_error err;
  olb_check(L, replay_output(c, c->question.x, traced, &err), &err);
  size_t before = ol_memory_in_use();
  call_plain(L, c, plain);
  /* A finite sum is checked block by block, and the garbage must not pile up to its data's size. */
  size_t worth_collecting = (size_t)lua_gc(L, LUA_GCCOUNT) * 1024;
  if (c->self->signature.data_count > 0 && ol_memory_in_use() > before + worth_collecting &&
      lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCCOLLECT);
  c->agrees = within(c, traced, plain, slack);
  if (!c->agrees) {
    measure_rounding(L, c, traced, slack);
    c->agrees = within(c, traced, plain, slack);
  }
  return 0;
}

ol_status olb_cross_check(olb_function *self, const ol_question *question, const char *cause,
                          ol_error *err) {
  const ol_program *program = self->base.program;
  check c = {self, *question, .size = ol_size_of(&program->graph, program->ports.output)};
  self->being_checked = true;
  ol_status status = olb_call_unseen(self->context, compare, &c, err);
  self->being_checked = false;
  if (status != OL_OK || c.agrees)
    return status;
  return ol_fail(
      err, OL_INVALID,
      "the function gives %.10g on plain numbers but %.10g while it is differentiated: %s", c.plain,
      c.traced, cause);
}
