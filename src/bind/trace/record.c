/* Makes one recording: calls the function on traced values, and finds out whether it has effects.
 */
#include "bind/data/sparse.h"
#include "bind/trace/effects.h"
#include "bind/trace/function.h"
#include "core/clock.h"

#include <stdio.h>

const olb_layout *olb_take_result(olb_expression *e, bool is_vector, ol_id x, ol_ports *ports) {
  lua_State *L = e->L;
  ol_graph *g = e->g;
  ports->x = x;
  if (lua_isnil(L, -1))
    olb_error(L, "the function returned nothing; is a `return` missing?");
  if (is_vector) {
    if (!olb_is_scalar(L, -1) && !olb_test_tensor(L, -1) && !lua_istable(L, -1))
      olb_error(L, "the function must return numbers or tensors, but it returned a %s",
                olb_type_name(L, -1));
    const olb_layout *layout = olb_push_layout(L, -1);
    ports->output = olb_flatten_node(e, layout, -2, "the function's result", OL_FLOAT64);
    ports->value =
        ol_times(g, ol_literal(g, 0.5), ol_total(g, ol_times(g, ports->output, ports->output)));
    olb_check_graph(L, g);
    return layout;
  }
  const ol_tensor *t = olb_test_tensor(L, -1);
  if (t && ol_tensor_size(t) != 1)
    olb_error(L,
              "the function must return one number (a scalar), but it returned a tensor of shape "
              "%s; sum it, or use ol.least_squares or ol.jacobian",
              ol_shape_text(ol_tensor_shape(t)).text);
  if (!t && !olb_is_scalar(L, -1))
    olb_error(L, "the function must return one number, but it returned a %s", olb_type_name(L, -1));
  ports->value = ol_cast(g, ol_reshape(g, olb_operand(e, -1), OL_SCALAR_SHAPE), OL_FLOAT64);
  ports->output = ol_flat(g, ports->value);
  olb_check_graph(L, g);
  return NULL;
}

typedef struct {
  olb_function *self;
  const ol_question *question;
  olb_tracer *tracer;
  bool is_new_program;
} attempt;

/* The part that may raise while tracing. It gets the attempt and the function, and returns the
 * layout of a vector result. */
static int call_traced(lua_State *L) {
  const attempt *a = lua_touserdata(L, 1);
  const olb_function *self = a->self;
  const olb_signature *signature = &self->signature;
  olb_expression e = olb_begin_traced(L);
  luaL_checkstack(L, OL_MAX_DATA + LUA_MINSTACK, NULL);
  lua_getiuservalue(L, 2, OLB_CALLEE);
  ol_id x = ol_input(e.g, OL_INPUT_X, OL_AT_POINT, self->base.dtype,
                     OL_VECTOR_SHAPE(self->base.size), a->question->x);
  olb_push_traced_point(&e, self->layout, x);
  for (int i = 0; i < signature->data_count; i++)
    if (signature->data[i].sparse)
      olb_push_sparse_input(L, OL_INPUT_DATA + i, a->question->data[i]);
    else
      olb_push_traced(L, e.recording,
                      ol_input(e.g, OL_INPUT_DATA + i, OL_AT_POINT, signature->data[i].dtype,
                               &signature->data[i].shape, a->question->data[i]));
  olb_push_extras(L, 2);
  bool seems_pure = self->base.recording && self->effect_streak == 0;
  olb_watch_calls(L, a->tracer, self->compares && !seems_pure);
  lua_call(L, lua_gettop(L) - 3, 1);
  olb_stop_watching(L, a->tracer);
  return olb_take_result(&e, signature->is_vector, x, &e.recording->ports) != NULL;
}

/* A function that keeps having effects is tested ever more rarely, since a growing log would make
 * each snapshot longer. */
static bool deserves_snapshot(const olb_function *self) {
  return (self->effect_streak & (self->effect_streak - 1)) == 0;
}

/* Whether this call goes without a snapshot, to pay off the last one. */
static bool is_thrifty(olb_function *self) {
  enum { REPAYMENTS = 4 };
  self->thrift.calls_left += REPAYMENTS * self->thrift.calls;
  self->thrift.calls = self->thrift.comparisons = 0;
  if (self->thrift.calls_left == 0)
    return false;
  self->thrift.calls_left--;
  return true;
}

/* Time decides only whether the function is replayed, which changes no answer. A suspect function
 * keeps its snapshots, since it is checked only while it has one. */
static void weigh_snapshot(olb_function *self, double taking, double calling) {
  enum { LARGE = 1 << 15, DEAR = 16 };
  if (self->snapshot && self->snapshot->print_count > LARGE && !self->suspect &&
      taking > DEAR * calling)
    self->thrift.calls = (int64_t)(taking / (calling + 1e-6));
}

#define MISLED "the comparison at %s went the wrong way. " OLB_EQUALITY_ADVICE

/* Raises the function's error, which is on top of the stack. If tracing may be its cause, the
 * message says so. */
static void raise_explained(lua_State *L, const olb_tracer *tracer) {
  const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  if (message && tracer->misled_at[0])
    lua_pushfstring(L, "%s; before that, " MISLED, message, tracer->misled_at);
  else if (message && strstr(message, "number expected, got traced number") &&
           !strstr(message, "ol.peek"))
    lua_pushfstring(L,
                    "%s; math.floor(v) gives a plain integer, and ol.peek(v) a plain number "
                    "without its derivative",
                    message);
  lua_error(L);
}

enum { SELF = 2, SNAPSHOT, TRACER, RESULT }; /* stack slots of `record` */

static int record(lua_State *L) {
  attempt *a = lua_touserdata(L, 1);
  olb_function *self = a->self;
  olb_recall(L, self);
  bool thrifty = is_thrifty(self);
  double began = ol_clock();
  if (!thrifty && deserves_snapshot(self))
    olb_push_state(L, SELF);
  else
    lua_pushnil(L);
  const olb_snapshot *snapshot = lua_touserdata(L, SNAPSHOT);
  self->compares = snapshot ? snapshot->compares : self->compares;
  olb_tracer *tracer = a->tracer = olb_push_tracer(L);
  lua_pushcfunction(L, call_traced);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, SELF);
  olb_start_tracing(L, TRACER);
  double called = ol_clock();
  bool raised = lua_pcall(L, 2, 1, 0) != LUA_OK;
  double returned = ol_clock();
  olb_stop_watching(L, tracer);
  self->context->tracer = NULL;

  bool pure = !raised && !tracer->effect[0] && snapshot &&
              olb_snapshot_holds(L, SNAPSHOT, tracer->effect, sizeof tracer->effect);
  ol_error err;
  ol_status status = ol_recording_close(tracer->recording, !pure, &err);
  if (raised)
    raise_explained(L, tracer);
  olb_check(L, status, &err);
  if (!pure && tracer->misled_at[0])
    olb_error(L, MISLED, tracer->misled_at);
  self->snapshot = NULL;
  olb_check(L, ol_replayer_adopt(&self->base, tracer->recording, &a->is_new_program, &err), &err);

  self->output = lua_touserdata(L, RESULT);
  lua_setiuservalue(L, SELF, OLB_OUTPUT_LAYOUT);
  if (pure)
    lua_pushvalue(L, SNAPSHOT);
  else
    lua_pushnil(L);
  lua_setiuservalue(L, SELF, OLB_SNAPSHOT);
  self->snapshot = pure ? snapshot : NULL;
  self->suspect = pure && (self->compares || tracer->inspects);
  self->effect_streak = pure ? 0 : self->effect_streak + !thrifty;
  weigh_snapshot(self, called - began, returned - called);
  if (thrifty && !tracer->effect[0])
    snprintf(tracer->effect, sizeof tracer->effect,
             "it reaches a Lua table that takes longer to watch than it takes to call; keep data "
             "in tensors");
  if (pure || tracer->effect[0])
    snprintf(self->why_not_replayed, sizeof self->why_not_replayed, "%s", tracer->effect);
  return 0;
}

ol_status olb_record(ol_replayer *base, const ol_question *question, ol_error *err) {
  /* Below this, a check that the bytecode gives no reason for is cheap enough to make anyway. */
  enum { SMALL_WORK = 100000 };
  olb_function *self = (olb_function *)base;
  attempt a = {.self = self, .question = question};
  uint64_t epoch = self->context->epoch;
  self->snapshot = NULL;
  OL_TRY(olb_call(self->context, record, &a, err));
  if (!self->snapshot)
    return OL_OK;
  self->checked_at = self->context->epoch = epoch; /* it changed nothing */
  if (self->suspect || (a.is_new_program && base->program->work < SMALL_WORK))
    return olb_cross_check(self, question, err);
  return OL_OK;
}
