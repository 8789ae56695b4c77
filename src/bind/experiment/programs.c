/* What plots and sweeps ask of the system: another program, a folder, the terminal's size. */
#include "bind/box.h"
#include "bind/data/path.h"
#include "bind/module.h"
#include "io/output.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, MOST_WORDS = 8 };

/* A program's standard streams are files in memory, which cannot fill up and block as pipes do. */
typedef struct {
  int files[STREAMS];
  int count;
} streams;

static void release_streams(void *object) {
  streams *self = object;
  while (self->count > 0)
    close(self->files[--self->count]);
}

static streams *push_streams(lua_State *L, const char *input, size_t size) {
  static const olb_class class = {
      .name = "streams", .size = sizeof(streams), .release = release_streams};
  streams *self = olb_push_object(L, &class);
  for (; self->count < STREAMS; self->count++)
    if ((self->files[self->count] = memfd_create("optlua", MFD_CLOEXEC)) < 0)
      olb_error(L, "cannot start a program: %s", strerror(errno));
  if (pwrite(self->files[STDIN_FILENO], input, size, 0) != (ssize_t)size)
    olb_error(L, "cannot hand %zu bytes to a program", size);
  return self;
}

static void push_contents(lua_State *L, int file) {
  size_t size = (size_t)lseek(file, 0, SEEK_END);
  luaL_Buffer buffer;
  if (pread(file, luaL_buffinitsize(L, &buffer, size), size, 0) != (ssize_t)size)
    olb_error(L, "cannot read a program's output");
  luaL_pushresultsize(&buffer, size);
}

static int spawn(char *const *words, const streams *io, pid_t *child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < STREAMS; i++)
    posix_spawn_file_actions_adddup2(&actions, io->files[i], i);
  int failure = posix_spawnp(child, words[0], &actions, NULL, words, environ);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

/* internal.run_program(input, word...) runs it without a shell. It gives whether it succeeded, its
 * output and its errors; or nil and why it did not start. */
static int l_run_program(lua_State *L) {
  size_t size;
  const char *input = luaL_checklstring(L, 1, &size);
  char *words[MOST_WORDS + 1] = {(char *)luaL_checkstring(L, 2)};
  for (int i = 1; i < MOST_WORDS; i++)
    words[i] = (char *)luaL_optstring(L, i + 2, NULL);
  streams *io = push_streams(L, input, size);
  pid_t child;
  int status = -1, failure = spawn(words, io, &child);
  if (failure) {
    release_streams(io);
    lua_pushnil(L);
    lua_pushstring(L, strerror(failure));
    return 2;
  }
  while (waitpid(child, &status, 0) < 0 && errno == EINTR)
    kill(child, SIGKILL);
  lua_pushboolean(L, status == 0);
  push_contents(L, io->files[STDOUT_FILENO]);
  push_contents(L, io->files[STDERR_FILENO]);
  release_streams(io);
  return 3;
}

/* internal.terminal_size(stream): its columns and rows, or nothing if it is no terminal. */
static int l_terminal_size(lua_State *L) {
  const luaL_Stream *stream = luaL_testudata(L, 1, LUA_FILEHANDLE);
  struct winsize size;
  if (!stream || !stream->closef || ioctl(fileno(stream->f), TIOCGWINSZ, &size) != 0)
    return 0;
  lua_pushinteger(L, size.ws_col);
  lua_pushinteger(L, size.ws_row);
  return 2;
}

/* internal.check_writable(path) raises what write_file would, and changes nothing. */
static int l_check_writable(lua_State *L) {
  ol_error err;
  if (ol_check_writable(olb_path_to_write(L, olb_check_path(L, 1)), &err) != OL_OK)
    olb_error(L, "%s", err.message);
  return 0;
}

/* internal.make_folder(path): true if it is there now, or nil and the reason. */
static int l_make_folder(lua_State *L) {
  const char *path = olb_check_path(L, 1);
  return luaL_fileresult(L, mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST, NULL);
}

static void close_folder(void *object) {
  DIR **folder = object;
  if (*folder)
    closedir(*folder);
  *folder = NULL;
}

/* internal.list_folder(path): the names in it, in no order; or nil and the reason. */
static int l_list_folder(lua_State *L) {
  static const olb_class class = {.name = "folder", .size = sizeof(DIR *), .release = close_folder};
  const char *path = olb_check_path(L, 1);
  DIR **folder = olb_push_object(L, &class);
  if (!(*folder = opendir(path)))
    return luaL_fileresult(L, false, path);
  lua_newtable(L);
  lua_Integer count = 0;
  for (const struct dirent *entry; (entry = readdir(*folder)); lua_rawseti(L, -2, ++count))
    lua_pushstring(L, entry->d_name);
  close_folder(folder);
  return 1;
}

void olb_open_programs(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"run_program", l_run_program},       {"terminal_size", l_terminal_size},
      {"check_writable", l_check_writable}, {"make_folder", l_make_folder},
      {"list_folder", l_list_folder},       {0}};
  olb_add_functions(L, "internal", functions, OLB_HAS_EFFECTS);
}
