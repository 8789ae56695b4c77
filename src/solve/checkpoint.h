/* Checkpoints: an .npz of a format version, facts that identify the work, and named state. */
#pragma once

#include "io/npz.h"
#include "solve/driver.h"

/* Starts an empty bundle. `kind` is "solver" or "optimizer"; `self` holds the method's options. */
ol_status ol_checkpoint_begin(ol_bundle *bundle, const char *kind, const ol_method *method,
                              const void *self, const ol_schedule *lr, const ol_prox *prox,
                              ol_error *err);
/* Something that must be the same on resuming. Errors call it by `name`. */
ol_status ol_checkpoint_add_text(ol_bundle *bundle, const char *name, const char *text,
                                 ol_error *err);
ol_status ol_checkpoint_add_state(ol_bundle *bundle, const ol_state *state, ol_error *err);

/* Loads a file, and fails unless it is a checkpoint with the facts of `expected`. It may call the
 * function in `lr`. */
ol_status ol_checkpoint_load(const char *path, const ol_bundle *expected, const ol_schedule *lr,
                             ol_bundle *bundle, ol_error *err);
/* A dense entry with `count` items, or any number if that is negative. */
ol_status ol_checkpoint_find(const ol_bundle *bundle, const char *path, const char *name,
                             ol_dtype dtype, int64_t count, const ol_tensor **found, ol_error *err);
/* Changes nothing unless all of the state is there, as it was written. */
ol_status ol_checkpoint_restore_state(const ol_bundle *bundle, const char *path,
                                      const ol_state *state, ol_error *err);

/* The same three steps for a run between two of its steps. */
ol_status ol_driver_describe(const ol_driver *driver, ol_bundle *bundle, ol_error *err);
ol_status ol_driver_add_state(ol_driver *driver, ol_bundle *bundle, ol_error *err);
ol_status ol_driver_restore(ol_driver *driver, const ol_bundle *bundle, const char *path,
                            ol_error *err);
