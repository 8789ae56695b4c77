#include "cli/editor.h"

#include "bind/box.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <wchar.h>

enum { HISTORY_LINES = 1000 };
enum { COMPLETE_SLOT = 1, HISTORY_PATH_SLOT, SLOT_COUNT = HISTORY_PATH_SLOT };

typedef struct {
  EditLine *line;
  History *history;
  /* During a read, whose editor is at index 1. */
  lua_State *L;
  const char *prompt;
} editor;

static const olb_class editor_class;

static editor *editor_of(EditLine *line) {
  void *self;
  el_get(line, EL_CLIENTDATA, &self);
  return self;
}

static const char *prompt_of(EditLine *line) { return editor_of(line)->prompt; }

static int call_complete(lua_State *L) {
  const LineInfo *info = lua_touserdata(L, 2);
  lua_getiuservalue(L, 1, COMPLETE_SLOT);
  lua_pushlstring(L, info->buffer, info->cursor - info->buffer);
  lua_call(L, 1, 2);
  return 2;
}

static unsigned char on_tab(EditLine *line, wint_t key) {
  (void)key;
  lua_State *L = editor_of(line)->L;
  int top = lua_gettop(L);
  unsigned char outcome = CC_ERROR;
  lua_pushcfunction(L, call_complete);
  lua_pushvalue(L, 1);
  lua_pushlightuserdata(L, (void *)el_line(line));
  if (lua_pcall(L, 2, 2, 0) == LUA_OK) {
    if (lua_isstring(L, -1)) {
      printf("\n%s\n", lua_tostring(L, -1));
      outcome = CC_REDISPLAY;
    } else if (el_insertstr(line, lua_tostring(L, -2)) == 0) {
      outcome = CC_REFRESH;
    }
  }
  lua_settop(L, top);
  return outcome;
}

/* NULL without memory. */
static History *new_history(void) {
  History *lines = history_init();
  if (!lines)
    return NULL;
  HistEvent event;
  history(lines, &event, H_SETSIZE, HISTORY_LINES);
  history(lines, &event, H_SETUNIQUE, 1);
  return lines;
}

/* False if the file holds something else, which saving would destroy. */
static bool load_history(History *lines, const char *path) {
  HistEvent event;
  struct stat file;
  return history(lines, &event, H_LOAD, path) >= 0 || stat(path, &file) != 0 || file.st_size == 0;
}

/* The file is read afresh, to keep the lines that other REPLs have added. */
static void remember(editor *self, const char *text, const char *path) {
  HistEvent event;
  history(self->history, &event, H_ENTER, text);
  History *saved = path ? new_history() : NULL;
  if (!saved)
    return;
  if (load_history(saved, path)) {
    history(saved, &event, H_ENTER, text);
    history(saved, &event, H_SAVE, path);
  }
  history_end(saved);
}

/* Having a handler is what makes Ctrl-C end the read and not the process. */
static void ignore(int signal_number) { (void)signal_number; }

static int l_read(lua_State *L) {
  editor *self = olb_check_object(L, 1, &editor_class);
  self->L = L;
  self->prompt = luaL_checkstring(L, 2);
  struct sigaction action = {.sa_handler = ignore}, previous;
  sigaction(SIGINT, &action, &previous);
  int count = 0;
  const char *text = el_gets(self->line, &count);
  bool interrupted = count < 0 && errno == EINTR;
  sigaction(SIGINT, &previous, NULL);
  if (!text) {
    puts(interrupted ? "^C" : "");
    if (!interrupted)
      return 0;
    lua_pushboolean(L, false);
    return 1;
  }
  size_t length = strlen(text);
  const char *entry = lua_pushlstring(L, text, length - (length && text[length - 1] == '\n'));
  lua_getiuservalue(L, 1, HISTORY_PATH_SLOT);
  if (entry[strspn(entry, " \t")])
    remember(self, entry, lua_tostring(L, -1));
  lua_pop(L, 1);
  return 1;
}

static void release(void *object) {
  editor *self = object;
  if (self->line)
    el_end(self->line);
  if (self->history)
    history_end(self->history);
}

static const luaL_Reg methods[] = {{"read", l_read}, {0}};

static const olb_class editor_class = {.name = "editor",
                                       .size = sizeof(editor),
                                       .user_values = SLOT_COUNT,
                                       .release = release,
                                       .methods = methods};

static void bind_keys(EditLine *line) {
  static const char *const bindings[][2] = {
      {"^I", "complete"},
      {"^R", "em-inc-search-prev"},
      {"^W", "ed-delete-prev-word"},
      {"\\e[3~", "ed-delete-next-char"},
      {"\\e[1~", "ed-move-to-beg"},
      {"\\e[4~", "ed-move-to-end"},
      {"\\e[1;5C", "em-next-word"},
      {"\\e[1;5D", "ed-prev-word"},
  };
  el_set(line, EL_EDITOR, "emacs");
  /* The narrow form of this call copies its strings and never frees them. */
  el_wset(line, EL_ADDFN, L"complete", L"Complete a Lua name", on_tab);
  for (size_t i = 0; i < sizeof bindings / sizeof *bindings; i++)
    el_set(line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
  el_source(line, NULL); /* the user's ~/.editrc */
}

int cli_open_editor(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  const char *history_path = luaL_optstring(L, 2, NULL);
  lua_settop(L, 2);
  editor *self = olb_push_object(L, &editor_class);
  for (int slot = 1; slot <= SLOT_COUNT; slot++) {
    lua_pushvalue(L, slot);
    lua_setiuservalue(L, -2, slot);
  }
  setlocale(LC_CTYPE, ""); /* libedit reads UTF-8 only in such a locale */
  self->line = el_init("optlua", stdin, stdout, stderr);
  self->history = new_history();
  if (!self->line || !self->history)
    olb_error(L, "not enough memory for the line editor");
  if (history_path && !load_history(self->history, history_path))
    fprintf(stderr, "optlua: %s is not a history of optlua's, so none is saved\n", history_path);
  el_set(self->line, EL_CLIENTDATA, self);
  el_set(self->line, EL_PROMPT, prompt_of);
  el_set(self->line, EL_HIST, history, self->history);
  el_set(self->line, EL_SIGNAL, 1);
  bind_keys(self->line);
  return 1;
}
