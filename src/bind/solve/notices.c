/* What a user should know of a run, but is no reason to stop it. */
#include "bind/options.h"
#include "bind/solve/solver.h"
#include "problem/batch.h"

#include <stdio.h>

static const char given_key;

void olb_give_notice(lua_State *L) {
  olb_push_registry_table(L, &given_key, NULL);
  const char *text = lua_tostring(L, -2);
  if (lua_getfield(L, -1, text) == LUA_TNIL) {
    fflush(stdout);
    fprintf(stderr, "optlua: %s\n", text);
    lua_pushboolean(L, true);
    lua_setfield(L, -3, text);
  }
  lua_pop(L, 3);
}

static void mention(lua_State *L, const ol_driver *driver, int options, const char *name,
                    const char *why) {
  if (olb_push_option(L, options, name) != LUA_TNIL) {
    lua_pushfstring(L, "method '%s' has no use for the option '%s': %s", driver->method->name, name,
                    why);
    olb_give_notice(L);
  }
  lua_pop(L, 1);
}

/* One table of options often serves several methods and problems, so these are no errors. */
void olb_mention_unused_options(lua_State *L, const olb_solver *solver, int options) {
  const ol_driver *driver = &solver->driver;
  const ol_run *run = &driver->run;
  const char *whole = NULL;
  if (!ol_has_batches(run->problem))
    whole = "the problem is no finite sum or stream";
  else if (!(run->flags & (OL_TAKES_BATCHES | OL_MINIMAX)) && !solver->user_defined)
    whole = "it takes the whole gradient";
  if (whole && !solver->user_defined)
    mention(L, driver, options, "batch", whole);
  if (whole || ol_is_stream(run->problem))
    mention(L, driver, options, "sampling", whole ? whole : "a stream has no rows");
  if (driver->method->flags & OL_TAKES_NO_LR)
    mention(L, driver, options, "lr", "it finds its own steps");
  if (!driver->requests.callback)
    mention(L, driver, options, "every", "there is no 'callback'; the history goes by 'record'");
  for (const ol_unused_option *unused = run->unused; unused && unused->name; unused++)
    mention(L, driver, options, unused->name, unused->why);
}
