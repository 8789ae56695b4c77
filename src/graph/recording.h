/* One call of a function, as a graph with the guards that say when it may stand for another. */
#pragma once

#include "graph/program.h"

typedef struct {
  char text[64];
} ol_source_name;

typedef struct {
  int64_t references;
  ol_graph graph;
  ol_ports ports;
  bool open;
  bool readable; /* its values can be computed: it is open, or kept its inputs when it closed */
  uint64_t born; /* storages that were made before this belong to the world outside */

  ol_id *guards;
  ol_cell *expected;
  int32_t guard_count;
  ol_source_name *sources;
  int32_t source_count;
  ol_tensor *written; /* outside storages that it has made traced */
  int32_t written_count;
  ol_pool inputs;
} ol_recording;

ol_status ol_recording_open(ol_recording **out, ol_error *err);
void ol_recording_release(ol_recording *recording);

/* Gives outside tensors the plain values that were written to them, and drops the rest. The inputs
 * are borrowed until now; `keep_values` copies them, for traced values that may have got out. */
ol_status ol_recording_close(ol_recording *recording, bool keep_values, ol_error *err);

/* Computes a float64 or int64 scalar, and makes the recording depend on its being just that. */
ol_status ol_recording_guard(ol_recording *recording, ol_id id, ol_cell *value, ol_error *err);

/* Says where the nodes to come are written. */
void ol_recording_at(ol_recording *recording, const char *source, int line);

/* Writes "log at file.lua:12", for the first operation that gives NaN or infinity in the value or
 * else in the gradient, or "" if there is none. `inputs` are by position. */
void ol_recording_explain(const ol_recording *recording, const void *const *inputs, char *text,
                          size_t room);

/* Traced tensors (traced.c). Views work as on plain ones, since it is the storage that is traced.
 * A tensor that is passed here is plain, or traced by this same recording. */

/* NULL if the tensor is plain. */
ol_recording *ol_recording_of(const ol_tensor *t);
ol_status ol_traced_tensor(ol_recording *recording, ol_id id, ol_tensor *out, ol_error *err);
/* The node of a tensor's present values. */
ol_id ol_traced_read(ol_recording *recording, const ol_tensor *t);
/* `value` broadcasts to the shape of `t`. */
void ol_traced_write(ol_recording *recording, const ol_tensor *t, ol_id value);
