/* A stream is its whole objective, a recorded function, with batches besides. The tensors and the
 * fractions of a single draw are inputs of the loss's recording, which then serves every draw. All
 * else is passed as it is, since an integer may be an index, and is recorded anew when it changes.
 */
#include "bind/sums/stream.h"

#include "bind/data/rng.h"
#include "bind/module.h"
#include "bind/trace/oracle.h"

#include <math.h>

enum { MOST_VALUES = 200 };

typedef struct {
  olb_recorded whole;
  ol_problem_kind kind;
  bool compares;         /* the loss has an `==`, which traced values would mislead */
  bool is_recorded_anew; /* for the latest draw, since its other values differed */
  olb_recorded *loss;
  ol_shown shown;
  double numbers[OL_MAX_FIELDS];
} stream;

/* The oracle's first user value is a list of these, and then of the tensors that are shown. */
enum { KEPT_PROBLEM = 1, KEPT_RNG, KEPT_JOURNAL, KEPT_LOSS, KEPT_TENSORS };

static void push_kept(lua_State *L, const ol_problem *self) {
  olb_recall(L, self);
  lua_getiuservalue(L, -1, OLB_ORACLE_PROBLEM);
  lua_remove(L, -2);
}

void olb_describe_stream(lua_State *L, const ol_problem *self) {
  push_kept(L, self);
  lua_rawgeti(L, -1, KEPT_PROBLEM);
  lua_setfield(L, -3, "problem");
  lua_rawgeti(L, -1, KEPT_JOURNAL);
  lua_setfield(L, -3, "_journal");
  lua_pop(L, 1);
}

void olb_push_draws(lua_State *L, ol_problem *self, const ol_batch *batch) {
  push_kept(L, self);
  int kept = lua_gettop(L);
  lua_rawgeti(L, kept, KEPT_PROBLEM);
  lua_getfield(L, -1, "_draw");
  lua_rawgeti(L, kept, KEPT_RNG);
  ol_rng *lent = olb_check_rng(L, -1);
  *lent = *batch->rng;
  lua_pushinteger(L, batch->step);
  lua_pushinteger(L, batch->rows.count);
  lua_rawgeti(L, kept, KEPT_JOURNAL);
  lua_call(L, 4, 1);
  *batch->rng = *lent;
  lua_replace(L, kept);
  lua_settop(L, kept);
}

/* Makes the value on top of the stack an input, and pops it, if it can be one. Gives the letter
 * that tells the loss's wrapper what it is. */
static char take_as_input(lua_State *L, stream *self, int kept, olb_signature *signature) {
  const ol_tensor *t = olb_test_tensor(L, -1);
  double number = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
  int i = signature->data_count;
  if (self->compares || i == OL_MAX_FIELDS ||
      (t ? ol_tensor_size(t) == 0 : number == floor(number)))
    return 'v';
  signature->data_count++;
  if (!t) {
    self->numbers[i] = number;
    self->shown.data[i] = &self->numbers[i];
    signature->data[i] = (olb_data_type){OL_FLOAT64, *OL_VECTOR_SHAPE(1)};
    lua_pop(L, 1);
    return 'n';
  }
  signature->data[i] = (olb_data_type){ol_tensor_dtype(t), *ol_tensor_shape(t)};
  t = olb_check_dense(L, -1, ol_tensor_dtype(t));
  ol_error err;
  ol_tensor *frozen = olb_push_tensor(L);
  olb_check(L, ol_tensor_freeze(t, frozen, &err), &err);
  self->shown.data[i] = ol_tensor_data(frozen);
  lua_rawseti(L, kept, KEPT_TENSORS + i);
  lua_pop(L, 1);
  return 't';
}

/* Pushes the extra arguments of the loss's wrapper: the values of the draw on top of the stack that
 * are no inputs, and a letter for each of its values. False if there are too many. */
static bool push_extras(lua_State *L, stream *self, int kept, olb_signature *signature) {
  int draw = lua_gettop(L);
  lua_getfield(L, draw, "n");
  lua_Integer count = lua_tointeger(L, -1);
  lua_pop(L, 1);
  if (count > MOST_VALUES)
    return false;
  char letters[MOST_VALUES];
  luaL_checkstack(L, (int)count + LUA_MINSTACK, NULL);
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, draw, i + 1);
    letters[i] = take_as_input(L, self, kept, signature);
  }
  lua_pushlstring(L, letters, (size_t)ol_max(count, 0));
  return true;
}

static void open_loss(lua_State *L, stream *self, int kept, const olb_signature *signature) {
  int top = lua_gettop(L);
  olb_recall(L, self);
  lua_getiuservalue(L, -1, OLB_ORACLE_LAYOUT);
  lua_rawgeti(L, kept, KEPT_PROBLEM);
  lua_getfield(L, -1, "_batch_loss");
  self->loss = olb_push_recorded(L, -1, top + 2, signature, sizeof *self->loss);
  self->loss->shown = &self->shown;
  lua_rawseti(L, kept, KEPT_LOSS);
  lua_settop(L, top);
}

ol_problem *olb_select_draws(lua_State *L, ol_problem *problem, int index, int64_t *count) {
  stream *self = (stream *)problem;
  index = lua_absindex(L, index);
  push_kept(L, problem);
  int kept = lua_gettop(L), draw = kept + 1;
  if (!lua_istable(L, index) || lua_rawgeti(L, index, 1) != LUA_TTABLE)
    olb_error(L, "a stream's batch must be what oracle:sample() returned");
  *count = (int64_t)lua_rawlen(L, index);
  olb_signature signature = {.has_extras = true};
  if (*count > 1 || !push_extras(L, self, kept, &signature)) {
    lua_pushvalue(L, index);
    lua_pushboolean(L, false);
  }
  if (!self->loss || !olb_same_signature(&self->loss->function->signature, &signature))
    open_loss(L, self, kept, &signature);
  ol_replayer_data_changed(&self->loss->function->base);
  int extras = lua_gettop(L) - draw;
  olb_recall(L, self->loss->function);
  bool was_current = self->loss->function->snapshot;
  olb_set_extras(L, -1, draw + 1, extras);
  self->is_recorded_anew = was_current && !self->loss->function->snapshot;
  lua_settop(L, kept - 1);
  return &self->loss->base;
}

typedef struct {
  ol_problem *self;
  const ol_batch *batch;
} selection;

static int draw_and_select(lua_State *L) {
  const selection *job = lua_touserdata(L, 1);
  int64_t count;
  olb_push_draws(L, job->self, job->batch);
  olb_select_draws(L, job->self, -1, &count);
  return 0;
}

static ol_status select_batch(ol_problem *problem, const ol_batch *batch, ol_problem **loss,
                              ol_error *err) {
  const stream *self = (const stream *)problem;
  OL_TRY(
      olb_call(self->whole.function->context, draw_and_select, &(selection){problem, batch}, err));
  *loss = &self->loss->base;
  return OL_OK;
}

static const char *why_not_replayed(const ol_problem *problem) {
  const stream *self = (const stream *)problem;
  const char *why = (self->loss ? self->loss : &self->whole)->function->why_not_replayed;
  if (*why || !self->is_recorded_anew)
    return *why ? why : NULL;
  return self->compares ? "the loss uses `==`, so it is recorded for each draw"
                        : "only a single draw's tensors and fractions can change between replays";
}

static int l_stream_oracle(lua_State *L) {
  enum { PROBLEM = 1, X, LAYOUT, LOSS, SNAPSHOT, EXPECTED, WHOLE, ORACLE };
  lua_getfield(L, PROBLEM, "loss");
  const olb_snapshot *snapshot = olb_push_snapshot(L, LOSS, 1);
  bool exact = lua_getfield(L, PROBLEM, "expected") != LUA_TNIL;
  lua_getfield(L, PROBLEM, "_whole");
  stream *self = (stream *)olb_push_recorded(L, WHOLE, LAYOUT, &(olb_signature){0}, sizeof *self);
  self->compares = snapshot->compares;
  self->kind = *self->whole.base.kind;
  self->kind.batch = select_batch;
  self->kind.why_not_replayed = why_not_replayed;
  self->whole.base.kind = &self->kind;
  self->whole.base.estimated = !exact;
  lua_createtable(L, KEPT_TENSORS, 0);
  lua_pushvalue(L, PROBLEM);
  lua_rawseti(L, -2, KEPT_PROBLEM);
  olb_push_rng(L, ol_rng_seeded(0));
  lua_rawseti(L, -2, KEPT_RNG);
  lua_getfield(L, PROBLEM, "_begin_run");
  lua_call(L, 0, 1);
  lua_rawseti(L, -2, KEPT_JOURNAL);
  lua_setiuservalue(L, ORACLE, OLB_ORACLE_PROBLEM);
  if (exact)
    olb_prepare_recorded(L, &self->whole, olb_push_flat_start(L, X, LAYOUT));
  lua_settop(L, ORACLE);
  return 1;
}

void olb_open_streams(lua_State *L) {
  static const luaL_Reg functions[] = {{"stream_oracle", l_stream_oracle}, {0}};
  olb_add_functions(L, "internal", functions, OLB_HAS_EFFECTS);
}
