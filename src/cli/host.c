#include "cli/host.h"

#include "cli/editor.h"
#include "cli/paths.h"

#include <lauxlib.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static lua_State *running; /* for the signal handler, which takes no argument of ours */
static volatile sig_atomic_t interrupted;

static void stop(lua_State *L, lua_Debug *event) {
  (void)event;
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "interrupted");
}

/* Setting a hook is the one thing that Lua allows a signal handler to do. */
static void on_interrupt(int signal_number) {
  (void)signal_number;
  interrupted = true;
  lua_sethook(running, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT, 1);
}

/* host.call(handler, f, ...): xpcall, with Ctrl-C raised as an error. A second Ctrl-C ends the
 * process, in case the first finds it in C code that never returns. */
static int l_call(lua_State *L) {
  struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND}, previous;
  running = L;
  interrupted = false;
  sigaction(SIGINT, NULL, &previous);
  if (previous.sa_handler != SIG_IGN) /* as a shell leaves it for a job in the background */
    sigaction(SIGINT, &action, NULL);
  int outcome = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 1);
  sigaction(SIGINT, &previous, NULL);
  if (lua_gethook(L) == stop)
    lua_sethook(L, NULL, 0, 0);
  lua_pushboolean(L, outcome == LUA_OK);
  lua_replace(L, 1);
  return lua_gettop(L);
}

static int l_was_interrupted(lua_State *L) {
  lua_pushboolean(L, interrupted);
  return 1;
}

void cli_push_host(lua_State *L) {
  static const luaL_Reg functions[] = {{"call", l_call},
                                       {"was_interrupted", l_was_interrupted},
                                       {"open_editor", cli_open_editor},
                                       {0}};
  luaL_newlib(L, functions);
  cli_push_executable(L);
  lua_setfield(L, -2, "executable");
  lua_pushboolean(L, isatty(STDIN_FILENO));
  lua_setfield(L, -2, "input_is_terminal");
}
