/* Games on the driver. optlua.games.plan turns a game and its options into a plan, whose `payoff`
 * is a problem in the one point {x = , y = }. */
#include "bind/module.h"
#include "bind/problems/prox.h"
#include "bind/solve/schedule.h"
#include "bind/solve/solver.h"
#include "methods/list.h"
#include "solve/players.h"

bool olb_push_game_plan(lua_State *L, int problem, int start, int options) {
  if (luaL_getmetafield(L, problem, "__game") == LUA_TNIL)
    return false;
  lua_pushvalue(L, problem);
  lua_pushvalue(L, start);
  lua_pushvalue(L, options);
  lua_call(L, 3, 1);
  return true;
}

const ol_method *olb_game_method(lua_State *L, int plan) {
  lua_getfield(L, plan, "method");
  const ol_method *method = ol_find_method(luaL_optstring(L, -1, ""));
  if (!method || !(method->flags & OL_MINIMAX))
    olb_error(L, "a game's plan must name a method for games");
  lua_pop(L, 1);
  return method;
}

/* The player's description is on top of the stack. It gains what the pointers need to live. */
static void seat_player(lua_State *L, ol_player *player, const char *name) {
  int seat = lua_gettop(L);
  lua_getfield(L, seat, "start");
  player->size = olb_push_layout(L, -1)->size;
  player->prox = olb_push_prox_option(L, seat, 0, seat + 2, 0);
  lua_setfield(L, seat, "fitted");
  if (lua_getfield(L, seat, "optimizer") != LUA_TNIL) {
    player->optimizer = olb_check_optimizer(L, -1, &player->updater, &player->lr);
  } else if (lua_getfield(L, seat, "lr") != LUA_TNIL) {
    player->lr = olb_check_schedule(L, name);
    lua_setfield(L, seat, "schedule");
  }
  lua_settop(L, seat);
}

void olb_seat_players(lua_State *L, olb_solver *solver, int plan) {
  ol_run *run = &solver->driver.run;
  ol_game *game = solver->driver.self;
  ol_player *x = &game->players[0], *y = &game->players[1];
  lua_getfield(L, plan, "x");
  seat_player(L, x, "option 'lr'");
  lua_getfield(L, plan, "y");
  seat_player(L, y, "option 'lr_y'");
  lua_getfield(L, -2, "lr");
  lua_getfield(L, -2, "lr");
  if (!x->optimizer && !y->optimizer && lua_rawequal(L, -1, -2))
    y->lr = x->lr; /* a function is called once a step */
  lua_pop(L, 4);
  y->first = x->size;
  if (x->size + y->size != run->problem->size)
    olb_error(L, "a game's plan must have two players that make up its point");
  run->problem->maximized = y->size;
  game->constraints = (ol_prox){.form = OL_PROX_PAIR,
                                .size = run->problem->size,
                                .parts = {x->prox, y->prox},
                                .split = x->size};
  run->prox = x->prox || y->prox ? &game->constraints : NULL;
  lua_getfield(L, plan, "facts");
  olb_keep(L, solver, "user_settings");
  lua_pushvalue(L, plan);
  olb_keep(L, solver, "plan");
}

void olb_finish_game_result(lua_State *L, const olb_solver *solver) {
  olb_push_library(L, "optlua.games.result", "finish");
  lua_pushvalue(L, -2);
  olb_push_kept(L, solver, "plan");
  lua_call(L, 2, 0);
}
