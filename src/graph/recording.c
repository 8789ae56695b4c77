#include "graph/recording.h"

#include "graph/evaluate.h"

#include <stdio.h>

ol_status ol_recording_open(ol_recording **out, ol_error *err) {
  ol_recording *recording = *out = ol_alloc_zero(1, sizeof *recording, err);
  if (!recording)
    return OL_NO_MEMORY;
  recording->references = 1;
  recording->open = recording->readable = true;
  recording->born = ol_begin_era();
  ol_graph_reset(&recording->graph);
  return ol_graph_check(&recording->graph, err);
}

void ol_recording_release(ol_recording *recording) {
  if (!recording || --recording->references > 0)
    return;
  ol_graph_free(&recording->graph);
  ol_pool_free(&recording->inputs);
  ol_free(recording->guards);
  ol_free(recording->expected);
  ol_free(recording->sources);
  ol_free(recording->written);
  ol_free(recording);
}

/* `t` covers its storage. It keeps its old values if the new ones cannot be had. */
static ol_status write_back(ol_recording *recording, const ol_tensor *t, ol_error *err) {
  ol_tensor values;
  ol_status status =
      ol_evaluate_copy(&recording->graph, ol_traced_read(recording, t), &values, err);
  t->storage->traced->release(t->storage->traced);
  t->storage->traced = NULL;
  OL_TRY(status);
  status = ol_tensor_write(t, ol_tensor_dtype(t), ol_tensor_data(&values), err);
  ol_tensor_release(&values);
  return status;
}

static bool is_held(const ol_graph *g, const void *address) {
  for (int32_t i = 0; i < g->holding_count; i++)
    if (g->holdings[i].object == address)
      return true;
  return false;
}

static ol_status keep_inputs(ol_recording *recording, ol_error *err) {
  ol_graph *g = &recording->graph;
  for (ol_id id = 1; id < g->node_count; id++) {
    if (g->nodes[id].op != OL_INPUT || is_held(g, g->notes[id].value.address))
      continue;
    int64_t bytes = ol_size_of(g, id) * (int64_t)ol_dtype_size(ol_dtype_of(g, id));
    void *copy = ol_pool_take_raw(&recording->inputs, bytes, 1);
    if (!copy)
      return ol_pool_check(&recording->inputs, err);
    g->notes[id].value.address = memcpy(copy, g->notes[id].value.address, (size_t)bytes);
  }
  recording->readable = true;
  return OL_OK;
}

ol_status ol_recording_close(ol_recording *recording, bool keep_values, ol_error *err) {
  ol_status status = OL_OK;
  ol_error later;
  for (; recording->written_count > 0; recording->written_count--) {
    ol_tensor *t = &recording->written[recording->written_count - 1];
    ol_status own = write_back(recording, t, status == OL_OK ? err : &later);
    status = status == OL_OK ? own : status;
    ol_tensor_release(t);
  }
  ol_graph_forget_values(&recording->graph);
  recording->open = recording->readable = false;
  return status == OL_OK && keep_values ? keep_inputs(recording, err) : status;
}

ol_status ol_recording_guard(ol_recording *recording, ol_id id, ol_cell *value, ol_error *err) {
  OL_TRY(ol_evaluate_scalar(&recording->graph, id, value, err));
  OL_TRY(ol_reserve(&recording->guards, recording->guard_count + 1, sizeof id, err));
  OL_TRY(ol_reserve(&recording->expected, recording->guard_count + 1, sizeof *value, err));
  recording->guards[recording->guard_count] = id;
  recording->expected[recording->guard_count++] = *value;
  return OL_OK;
}

void ol_recording_at(ol_recording *recording, const char *source, int line) {
  ol_graph *g = &recording->graph;
  int32_t found = recording->source_count;
  while (found > 0 && strcmp(recording->sources[found - 1].text, source) != 0)
    found--;
  if (!found && recording->source_count < UINT8_MAX &&
      ol_reserve(&recording->sources, recording->source_count + 1, sizeof(ol_source_name),
                 &g->error) == OL_OK) {
    found = ++recording->source_count;
    snprintf(recording->sources[found - 1].text, sizeof(ol_source_name), "%s", source);
  }
  g->here = (ol_origin){.line = line, .source = (uint16_t)found};
}

void ol_recording_explain(const ol_recording *recording, const void *const *inputs, char *text,
                          size_t room) {
  ol_graph g;
  ol_error ignored;
  *text = '\0';
  if (ol_graph_clone(&recording->graph, &g, &ignored) != OL_OK)
    return;
  for (ol_id id = 1; id < g.node_count; id++)
    if (g.nodes[id].op == OL_INPUT)
      g.notes[id].value.address = inputs[g.nodes[id].attribute];
  ol_id culprit = ol_first_nonfinite(&g, recording->ports.value);
  if (!culprit)
    culprit = ol_first_nonfinite(&g, ol_answer(&g, &recording->ports, OL_ASK_GRADIENT, 0, 0));
  ol_origin origin = g.notes[culprit].origin;
  if (origin.source)
    snprintf(text, room, "%s'%s' at %s:%d", origin.derived_from ? "the derivative of " : "",
             ol_op_name(origin.derived_from ? origin.derived_from - 1 : g.nodes[culprit].op),
             recording->sources[origin.source - 1].text, origin.line);
  ol_graph_free(&g);
}
