/* Forked worker processes, each with a socket to its parent that carries whole strings. */
#include "bind/box.h"
#include "bind/module.h"
#include "core/threads.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* One end of the socket. */
typedef struct {
  int socket;
  pid_t child;  /* 0 at the child's own end, and once it has ended */
  pid_t parent; /* a later child has a copy of this object, and must leave its sibling alone */
} channel;

static const olb_class channel_class;

/* Gives the status of waitpid. */
static int end_child(channel *self) {
  int status = 0;
  if (self->child && self->parent == getpid()) {
    kill(self->child, SIGKILL);
    while (waitpid(self->child, &status, 0) < 0 && errno == EINTR)
      continue;
    close(self->socket);
    *self = (channel){.socket = -1};
  }
  return status;
}

static void release_channel(void *self) { end_child(self); }

/* False if the other end has gone. */
static bool transfer(int socket, bool sending, char *bytes, size_t size) {
  while (size > 0) {
    ssize_t moved =
        sending ? send(socket, bytes, size, MSG_NOSIGNAL) : recv(socket, bytes, size, 0);
    if (moved < 0 && errno == EINTR)
      continue;
    if (moved <= 0)
      return false;
    bytes += moved;
    size -= (size_t)moved;
  }
  return true;
}

/* channel:send(text). A child that has gone shows at the next `receive`. */
static int l_send(lua_State *L) {
  const channel *self = olb_check_object(L, 1, &channel_class);
  size_t size;
  const char *text = luaL_checklstring(L, 2, &size);
  if (!self->child)
    fflush(NULL); /* what a worker wrote is out before its parent may end it */
  if (transfer(self->socket, true, (char *)&size, sizeof size))
    transfer(self->socket, true, (char *)text, size);
  return 0;
}

/* channel:receive(): the next text, or nothing if the other end has gone. */
static int l_receive(lua_State *L) {
  const channel *self = olb_check_object(L, 1, &channel_class);
  size_t size;
  luaL_Buffer buffer;
  if (!transfer(self->socket, false, (char *)&size, sizeof size) ||
      !transfer(self->socket, false, luaL_buffinitsize(L, &buffer, size), size))
    return 0;
  luaL_pushresultsize(&buffer, size);
  return 1;
}

/* channel:stop() ends the child unless it has ended, and says how it went. */
static int l_stop(lua_State *L) {
  int status = end_child(olb_check_object(L, 1, &channel_class));
  if (WIFSIGNALED(status))
    lua_pushfstring(L, "signal %d, %s", WTERMSIG(status), strsignal(WTERMSIG(status)));
  else
    lua_pushfstring(L, "exit code %d", WEXITSTATUS(status));
  return 1;
}

static const olb_class channel_class = {
    .name = "worker",
    .size = sizeof(channel),
    .release = release_channel,
    .methods = (const luaL_Reg[]){{"send", l_send}, {"receive", l_receive}, {"stop", l_stop}, {0}},
};

/* The function and its channel are on the stack. */
static _Noreturn void serve(lua_State *L, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGINT, SIG_IGN); /* Ctrl-C is the parent's to handle */
  ol_keep_to_one_thread();
  bool served = getppid() == parent && lua_pcall(L, 1, 0, 0) == LUA_OK;
  _exit(served ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* internal.fork(serve) calls serve(channel) in a new process. It gives the channel's other end, or
 * nil and the reason. */
static int l_fork(lua_State *L) {
  lua_settop(L, 1);
  channel *self = olb_push_object(L, &channel_class);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return luaL_fileresult(L, false, NULL);
  fflush(NULL); /* or both would write what is buffered */
  pid_t parent = getpid(), child = fork();
  int failure = errno;
  close(ends[child == 0 ? 0 : 1]);
  if (child < 0) {
    close(ends[0]);
    errno = failure;
    return luaL_fileresult(L, false, NULL);
  }
  *self = (channel){ends[child == 0 ? 1 : 0], child, parent};
  if (child == 0)
    serve(L, parent);
  return 1;
}

/* internal.wait_for(channels, seconds): those that have something to receive, or have gone. It
 * returns early on a signal. */
static int l_wait_for(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  int64_t nanoseconds = (int64_t)(1e9 * luaL_checknumber(L, 2));
  struct timespec limit = {nanoseconds / 1000000000, nanoseconds % 1000000000};
  int count = (int)lua_rawlen(L, 1);
  struct pollfd *polls = lua_newuserdatauv(L, (size_t)count * sizeof *polls, 0);
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, 1, i + 1);
    const channel *each = olb_check_object(L, -1, &channel_class);
    polls[i] = (struct pollfd){.fd = each->socket, .events = POLLIN};
    lua_pop(L, 1);
  }
  ppoll(polls, (nfds_t)count, &limit, NULL);
  lua_newtable(L);
  for (int i = 0, ready = 0; i < count; i++)
    if (polls[i].revents) {
      lua_rawgeti(L, 1, i + 1);
      lua_rawseti(L, -2, ++ready);
    }
  return 1;
}

void olb_open_workers(lua_State *L) {
  static const luaL_Reg functions[] = {{"fork", l_fork}, {"wait_for", l_wait_for}, {0}};
  olb_add_functions(L, "internal", functions, OLB_HAS_EFFECTS);
}
