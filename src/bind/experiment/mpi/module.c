/* The module `optlua.mpi`: strings between the processes that mpirun started. A failed MPI call
 * ends them all, as is MPI's default. */
#include <fcntl.h>
#include <lauxlib.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIECE = 16 << 20 }; /* MPI counts in int, so a long text goes in pieces */
enum { PAUSE_MICROSECONDS = 1000 };

static int rank, size, real_output = -1;
static int goodbyes; /* that have been received */
static pid_t member; /* a forked worker is none, and must not call MPI */

static bool has_arrived(MPI_Status *status, int *length) {
  int arrived = false;
  /* A probe that finds nothing then moves messages along, which only the next one sees. */
  for (int attempt = 0; attempt < 2 && !arrived; attempt++)
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, status);
  if (arrived)
    MPI_Get_count(status, MPI_BYTE, length);
  return arrived;
}

static void receive(const MPI_Status *status, void *to, int length) {
  MPI_Recv(to, length, MPI_BYTE, status->MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  goodbyes += length == 0;
}

/* An empty message says goodbye, so that nobody waits for a rank whose script has ended. Every
 * message must be received before MPI_Finalize, and a goodbye is its sender's last. After a
 * failure, mpirun ends the other ranks; MPI_Finalize would wait for them instead. */
static void leave(int exit_code, void *unused) {
  (void)unused;
  if (exit_code != 0 || getpid() != member)
    return;
  int peers = rank == 0 ? size - 1 : 1, length;
  MPI_Request *sent = calloc((size_t)size, sizeof(MPI_Request));
  char *unread = malloc(PIECE);
  if (!sent || !unread)
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  for (int i = 0; i < peers; i++)
    MPI_Isend(NULL, 0, MPI_BYTE, rank == 0 ? i + 1 : 0, 0, MPI_COMM_WORLD, &sent[i]);
  for (MPI_Status status; goodbyes < peers;)
    if (has_arrived(&status, &length))
      receive(&status, unread, length);
    else
      usleep(PAUSE_MICROSECONDS);
  MPI_Waitall(peers, sent, MPI_STATUSES_IGNORE);
  free(sent);
  free(unread);
  MPI_Finalize();
}

/* mpi.start(): this process's rank, from 0, and how many there are. */
static int l_start(lua_State *L) {
  if (!member) {
    int granted;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
    if (granted < MPI_THREAD_FUNNELED)
      return luaL_error(L, "this MPI library does not allow a process to have threads");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    member = getpid();
    on_exit(leave, NULL);
    unsetenv("OMPI_COMM_WORLD_SIZE"); /* an optlua that the script starts is no rank */
  }
  lua_pushinteger(L, rank);
  lua_pushinteger(L, size);
  return 2;
}

/* mpi.mute(on): whether standard output goes nowhere. */
static int l_mute(lua_State *L) {
  if (real_output < 0)
    real_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  int target = lua_toboolean(L, 1) ? open("/dev/null", O_WRONLY) : dup(real_output);
  fflush(stdout);
  dup2(target, STDOUT_FILENO);
  close(target);
  return 0;
}

/* mpi.send(rank, text, meanwhile), for at most mpi.piece bytes. A send may wait for its receiver,
 * which may itself be sending: so `meanwhile` is called until it is over, and must poll. */
static int l_send(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 2, &length);
  luaL_argcheck(L, length > 0 && length <= PIECE, 2, "empty or too long");
  MPI_Request request;
  MPI_Isend(text, (int)length, MPI_BYTE, (int)luaL_checkinteger(L, 1), 0, MPI_COMM_WORLD, &request);
  int done, outcome = LUA_OK;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done && outcome == LUA_OK) {
    lua_pushvalue(L, 3);
    outcome = lua_pcall(L, 0, 0, 0);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE); /* after an error too, for the text may then be freed */
  return outcome == LUA_OK ? 0 : lua_error(L);
}

/* mpi.poll(): a text that has arrived and its sender's rank, or nothing. */
static int l_poll(lua_State *L) {
  int length;
  MPI_Status status;
  if (!has_arrived(&status, &length))
    return 0;
  luaL_Buffer buffer;
  receive(&status, luaL_buffinitsize(L, &buffer, (size_t)length), length);
  luaL_pushresultsize(&buffer, (size_t)length);
  lua_pushinteger(L, status.MPI_SOURCE);
  return 2;
}

/* mpi.broadcast(text): on every rank, the text that rank 0 gave. */
static int l_broadcast(lua_State *L) {
  size_t given = 0;
  char *text = rank == 0 ? (char *)luaL_checklstring(L, 1, &given) : NULL;
  uint64_t length = given;
  MPI_Bcast(&length, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
  luaL_Buffer buffer;
  char *bytes = text ? text : luaL_buffinitsize(L, &buffer, length);
  for (uint64_t at = 0; at < length; at += PIECE)
    MPI_Bcast(bytes + at, length - at < PIECE ? (int)(length - at) : PIECE, MPI_BYTE, 0,
              MPI_COMM_WORLD);
  if (!text)
    luaL_pushresultsize(&buffer, length);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_optlua_mpi(lua_State *L) {
  static const luaL_Reg functions[] = {{"start", l_start},         {"mute", l_mute},
                                       {"send", l_send},           {"poll", l_poll},
                                       {"broadcast", l_broadcast}, {0}};
  luaL_newlib(L, functions);
  lua_pushinteger(L, PIECE);
  lua_setfield(L, -2, "piece");
  return 1;
}
