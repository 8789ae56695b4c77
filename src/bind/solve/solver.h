/* A run as a Lua value, and what the files of this folder share. */
#pragma once

#include "bind/point.h"
#include "solve/checkpoint.h"
#include "solve/rule.h"

#include <sys/stat.h>

typedef enum { OLB_IDLE, OLB_BUSY, OLB_IN_CALLBACK } olb_activity;

typedef struct {
  ol_driver driver; /* first: the driver's callbacks find the solver from it */
  olb_context *context;
  const olb_layout *layout;
  olb_activity activity;
  bool user_defined;      /* the method is written in Lua */
  const char *checkpoint; /* its path, or NULL */
  struct stat saved;      /* that file, as this solver last wrote it */
  double next_save;       /* in the run's seconds, as is the next */
  double next_bar;        /* infinite if there is to be no progress bar */
  bool bar_shown;
} olb_solver;

extern const olb_class olb_solver_class;

/* Makes a solver, from arguments at absolute stack positions, and resumes it from its checkpoint.
 * If `method` is NULL, the options choose it. */
olb_solver *olb_push_solver(lua_State *L, const ol_method *method, int problem, int x0,
                            int options);

/* A solver keeps the Lua values that it needs under names. The second pops the value. */
int olb_push_kept(lua_State *L, const olb_solver *solver, const char *name);
void olb_keep(lua_State *L, const olb_solver *solver, const char *name);

/* Runs for some steps, with Ctrl-C, checkpoints and the progress bar. */
void olb_run_solver(lua_State *L, olb_solver *solver, int64_t steps);
void olb_push_result(lua_State *L, olb_solver *solver);

/* Pops a text, and prints it unless it has been printed before. */
void olb_give_notice(lua_State *L);
/* For a solver that has started. */
void olb_mention_unused_options(lua_State *L, const olb_solver *solver, int options);

/* The driver's requests. */
ol_status olb_call_back(ol_driver *driver, bool *stop, ol_error *err);
ol_status olb_take_metrics(ol_driver *driver, const double *x, double *values, ol_error *err);
ol_status olb_pulse(ol_driver *driver, ol_error *err);

void olb_save_solver(lua_State *L, olb_solver *solver, const char *path);
/* Resumes from the solver's `checkpoint` if that exists, and raises unless it can be written. */
void olb_open_checkpoint(lua_State *L, olb_solver *solver);
/* Saves there. If the file cannot take it, that is only a notice, so that the work is not lost. */
void olb_update_checkpoint(lua_State *L, olb_solver *solver);
void olb_restore_solver(lua_State *L, olb_solver *solver, const char *path);
/* Pushes an empty bundle that lives as long as the value does. */
ol_bundle *olb_push_bundle(lua_State *L);

/* The method that the options name, or else `otherwise`. Pushes a value that it lives as long as.
 */
const ol_method *olb_push_method_option(lua_State *L, int options, const char *otherwise);
/* Says so if an option belongs to other methods than this one. */
void olb_refuse_foreign_options(lua_State *L, int options, const ol_method *method);
/* Pushes the table of methods written in Lua: by name, and their names in order. */
void olb_push_user_methods(lua_State *L);

/* Methods written in Lua. The first keeps the options at `options`, before the driver starts. */
bool olb_is_user_method(const ol_method *method);
void olb_prepare_user_method(lua_State *L, olb_solver *solver, int options);

/* Games. The first pushes a plan, if the problem is a game; the last changes the result on top. */
bool olb_push_game_plan(lua_State *L, int problem, int start, int options);
const ol_method *olb_game_method(lua_State *L, int plan);
void olb_seat_players(lua_State *L, olb_solver *solver, int plan);
void olb_finish_game_result(lua_State *L, const olb_solver *solver);

/* Gives the method of an ol.optimizer, with its options and its step lengths. */
const ol_method *olb_check_optimizer(lua_State *L, int index, ol_updater *options,
                                     const ol_schedule **lr);

/* Raises as a solver would on these options, but evaluates nothing. On top of what it pushes is the
 * method's userdata, if the method is a user's. */
const ol_method *olb_push_checked_method(lua_State *L, int problem, int x0, int options);
