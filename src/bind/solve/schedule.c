/* ol.schedule, and step lengths that are numbers or Lua functions. */
#include "bind/solve/schedule.h"

#include "bind/module.h"
#include "bind/options.h"

#include <inttypes.h>

enum { DEEPEST_WARMUP = 100 };

/* Its user value is the function, or the inner schedule. */
typedef struct {
  ol_schedule core;
  olb_context *context;
  double last_answer[2];
} schedule;

static const olb_class schedule_class;

typedef struct {
  const ol_schedule *schedule;
  int64_t t;
  double lr;
} question;

static int ask_function(lua_State *L) {
  question *asked = lua_touserdata(L, 1);
  olb_recall(L, asked->schedule);
  lua_getiuservalue(L, -1, 1);
  lua_pushinteger(L, asked->t);
  lua_call(L, 1, 1);
  asked->lr = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
  if (ol_range_violation(OL_NON_NEGATIVE, asked->lr))
    olb_error(L,
              "the lr function must return a finite number, at least 0, but gave %.60s at "
              "iteration %" PRId64,
              luaL_tolstring(L, -1, NULL), asked->t);
  return 0;
}

static ol_status call_function(const ol_schedule *self, int64_t t, double *lr, ol_error *err) {
  question asked = {self, t, 0};
  OL_TRY(olb_call(((const schedule *)self)->context, ask_function, &asked, err));
  self->last_answer[0] = (double)t;
  self->last_answer[1] = *lr = asked.lr;
  return OL_OK;
}

static ol_schedule *push_schedule(lua_State *L, ol_schedule core) {
  schedule *made = olb_push_object(L, &schedule_class);
  *made = (schedule){.core = core, .context = olb_context_of(L)};
  made->core.last_answer = made->last_answer;
  return &made->core;
}

const ol_schedule *olb_check_schedule(lua_State *L, const char *what) {
  const ol_schedule *given = olb_test_object(L, -1, &schedule_class);
  if (given)
    return given;
  if (lua_isfunction(L, -1)) {
    given =
        push_schedule(L, (ol_schedule){.form = OL_SCHEDULE_FUNCTION, .function = call_function});
    olb_remember(L, -1);
  } else if (lua_type(L, -1) == LUA_TNUMBER) {
    given = push_schedule(L, (ol_schedule){.c = olb_check_in_range(L, -1, what, OL_POSITIVE)});
  } else {
    olb_error(L, "%s must be a number, a function of the iteration or an ol.schedule, got %s", what,
              luaL_typename(L, -1));
  }
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, 1);
  return given;
}

static int64_t check_count(lua_State *L, int index, const char *what) {
  int64_t count = olb_check_integer(L, index, what);
  if (count < 1)
    olb_error(L, "%s must be at least 1, got %" PRId64, what, count);
  return count;
}

static ol_schedule *push_scaled(lua_State *L, ol_schedule_form form) {
  lua_settop(L, 3);
  double c = olb_check_in_range(L, 1, "a schedule's first step length", OL_POSITIVE);
  return push_schedule(L, (ol_schedule){.form = form, .c = c});
}

static int l_inverse_sqrt(lua_State *L) {
  push_scaled(L, OL_SCHEDULE_INVERSE_SQRT);
  return 1;
}

static int l_inverse(lua_State *L) {
  push_scaled(L, OL_SCHEDULE_INVERSE);
  return 1;
}

static int l_cosine(lua_State *L) {
  ol_schedule *made = push_scaled(L, OL_SCHEDULE_COSINE);
  made->steps = check_count(L, 2, "steps");
  return 1;
}

static int l_step(lua_State *L) {
  ol_schedule *made = push_scaled(L, OL_SCHEDULE_STEP);
  made->steps = check_count(L, 2, "every");
  made->factor = olb_check_in_range(L, 3, "factor", OL_POSITIVE);
  return 1;
}

static int l_warmup(lua_State *L) {
  lua_settop(L, 2);
  ol_schedule core = {.form = OL_SCHEDULE_WARMUP, .steps = check_count(L, 1, "steps")};
  core.inner = olb_check_schedule(L, "what follows a warm-up");
  int depth = 0;
  for (const ol_schedule *inner = core.inner; inner; inner = inner->inner)
    if (++depth > DEEPEST_WARMUP)
      olb_error(L, "warm-ups nest at most %d deep", DEEPEST_WARMUP);
  push_schedule(L, core);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

static int l_call(lua_State *L) {
  const ol_schedule *self = olb_check_object(L, 1, &schedule_class);
  int64_t t = check_count(L, 2, "the iteration");
  olb_enter(L);
  double lr;
  ol_error err;
  olb_check(L, ol_schedule_at(self, t, &lr, &err), &err);
  lua_pushnumber(L, lr);
  return 1;
}

/* As it would be written. */
static int l_tostring(lua_State *L) {
  const ol_schedule *self = olb_check_object(L, 1, &schedule_class);
  lua_getiuservalue(L, 1, 1);
  const char *inner = luaL_tolstring(L, -1, NULL);
  lua_Integer steps = self->steps;
  if (self->form == OL_SCHEDULE_INVERSE_SQRT)
    lua_pushfstring(L, "inverse_sqrt(%f)", self->c);
  else if (self->form == OL_SCHEDULE_INVERSE)
    lua_pushfstring(L, "inverse(%f)", self->c);
  else if (self->form == OL_SCHEDULE_COSINE)
    lua_pushfstring(L, "cosine(%f, %I)", self->c, steps);
  else if (self->form == OL_SCHEDULE_STEP)
    lua_pushfstring(L, "step(%f, %I, %f)", self->c, steps, self->factor);
  else if (self->form == OL_SCHEDULE_WARMUP)
    lua_pushfstring(L, "warmup(%I, %s)", steps, inner);
  return 1;
}

static const luaL_Reg metamethods[] = {{"__call", l_call}, {"__tostring", l_tostring}, {0}};

static const olb_class schedule_class = {
    .name = "schedule", .size = sizeof(schedule), .user_values = 1, .metamethods = metamethods};

void olb_open_schedules(lua_State *L) {
  static const luaL_Reg functions[] = {{"inverse_sqrt", l_inverse_sqrt},
                                       {"inverse", l_inverse},
                                       {"cosine", l_cosine},
                                       {"step", l_step},
                                       {"warmup", l_warmup},
                                       {0}};
  olb_add_functions(L, "schedule", functions, OLB_HAS_EFFECTS);
}
