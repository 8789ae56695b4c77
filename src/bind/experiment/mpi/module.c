/* The module `optlua.mpi`: strings between the processes that mpirun started. A failed MPI call
 * ends them all, as is MPI's default. */
#include <fcntl.h>
#include <lauxlib.h>
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static int rank, size, real_output = -1;
static pid_t member; /* a forked worker is none, and must not call MPI */

/* An empty message says goodbye, so that nobody waits for a rank whose script has ended. After a
 * failure, mpirun ends the other ranks; MPI_Finalize would wait for them instead. */
static void leave(int exit_code, void *unused) {
  (void)unused;
  if (exit_code != 0 || getpid() != member)
    return;
  for (int other = 0; other < size; other++)
    if ((other == 0) != (rank == 0))
      MPI_Send(NULL, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}

/* mpi.start(): this process's rank, from 0, and how many there are. */
static int l_start(lua_State *L) {
  if (!member) {
    int granted;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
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

static int check_length(lua_State *L, size_t length) {
  if (length > INT_MAX)
    luaL_error(L, "under mpirun, a result must be smaller than 2 GB");
  return (int)length;
}

/* mpi.send(rank, text) */
static int l_send(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 2, &length);
  MPI_Send(text, check_length(L, length), MPI_BYTE, (int)luaL_checkinteger(L, 1), 0,
           MPI_COMM_WORLD);
  return 0;
}

/* mpi.poll(): a text that has arrived and its sender's rank, or nothing. */
static int l_poll(lua_State *L) {
  int arrived = false, length;
  MPI_Status status;
  /* A probe that finds nothing then moves messages along, which only the next one sees. */
  for (int attempt = 0; attempt < 2 && !arrived; attempt++)
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, &status);
  if (!arrived)
    return 0;
  MPI_Get_count(&status, MPI_BYTE, &length);
  luaL_Buffer buffer;
  MPI_Recv(luaL_buffinitsize(L, &buffer, (size_t)length), length, MPI_BYTE, status.MPI_SOURCE, 0,
           MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  luaL_pushresultsize(&buffer, (size_t)length);
  lua_pushinteger(L, status.MPI_SOURCE);
  return 2;
}

/* mpi.broadcast(text): on every rank, the text that rank 0 gave. */
static int l_broadcast(lua_State *L) {
  size_t given = 0;
  char *text = rank == 0 ? (char *)luaL_checklstring(L, 1, &given) : NULL;
  int length = check_length(L, given);
  MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD);
  luaL_Buffer buffer;
  MPI_Bcast(text ? text : luaL_buffinitsize(L, &buffer, (size_t)length), length, MPI_BYTE, 0,
            MPI_COMM_WORLD);
  if (!text)
    luaL_pushresultsize(&buffer, (size_t)length);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_optlua_mpi(lua_State *L) {
  static const luaL_Reg functions[] = {{"start", l_start},         {"mute", l_mute},
                                       {"send", l_send},           {"poll", l_poll},
                                       {"broadcast", l_broadcast}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
