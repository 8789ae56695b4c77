#include "solve/checkpoint.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FORMAT_VERSION = 1, LONGEST_NAME = 200 };

static const char FACT[] = "fact.", LAST_LR[] = "last_lr";

static size_t bytes_of(const ol_tensor *t) {
  return (size_t)ol_tensor_size(t) * ol_dtype_size(ol_tensor_dtype(t));
}

/* FNV-1a's step, taken on words where there are whole ones. */
static uint64_t digest_of(uint64_t digest, const void *data, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof digest) {
    uint64_t word = 0;
    memcpy(&word, (const char *)data + at, bytes - at >= sizeof word ? sizeof word : bytes - at);
    digest = (digest ^ word) * 0x100000001b3;
    digest ^= digest >> 32;
  }
  return digest;
}

static ol_status add_fact(ol_bundle *bundle, const char *name, ol_dtype dtype, int64_t count,
                          const void *values, ol_error *err) {
  char key[LONGEST_NAME];
  snprintf(key, sizeof key, "%s%s", FACT, name);
  return ol_bundle_add_data(bundle, key, dtype, OL_VECTOR_SHAPE(count), values, err);
}

ol_status ol_checkpoint_add_text(ol_bundle *bundle, const char *name, const char *text,
                                 ol_error *err) {
  uint64_t digest = digest_of(1, text, strlen(text));
  return add_fact(bundle, name, OL_INT64, 1, &digest, err);
}

static ol_status add_options(ol_bundle *bundle, const ol_option *options, const void *values,
                             ol_error *err) {
  for (const ol_option *option = options; option && option->name; option++) {
    const void *field = (const char *)values + option->offset;
    if (option->kind == OL_OPTION_OTHER)
      continue;
    int64_t word = option->kind == OL_OPTION_BOOLEAN  ? *(const bool *)field
                   : option->kind == OL_OPTION_CHOICE ? *(const int *)field
                                                      : 0;
    bool wide = option->kind == OL_OPTION_REAL || option->kind == OL_OPTION_INTEGER;
    OL_TRY(add_fact(bundle, option->name, option->kind == OL_OPTION_REAL ? OL_FLOAT64 : OL_INT64, 1,
                    wide ? field : &word, err));
  }
  return OL_OK;
}

static uint64_t digest_schedule(const ol_schedule *lr) {
  uint64_t digest = 1;
  for (; lr; lr = lr->inner) {
    double numbers[] = {lr->form, lr->c, lr->factor, (double)lr->steps};
    digest = digest_of(digest, numbers, sizeof numbers);
  }
  return digest;
}

static uint64_t digest_prox(const ol_prox *prox) {
  if (!prox)
    return 0;
  if (prox->form == OL_PROX_PAIR || prox->parts[0]) {
    uint64_t parts[] = {digest_prox(prox->parts[0]), digest_prox(prox->parts[1])};
    return digest_of(1, parts, sizeof parts);
  }
  double numbers[] = {prox->form, prox->ridge, prox->radius};
  uint64_t digest = digest_of(1 + digest_prox(prox->box), numbers, sizeof numbers);
  const void *arrays[] = {prox->low, prox->high, prox->center, prox->group};
  for (int i = 0; i < OL_COUNT(arrays); i++)
    if (arrays[i])
      digest = digest_of(digest, arrays[i], (size_t)prox->size * sizeof(double));
  size_t weights = (size_t)(prox->group ? prox->group_count : prox->size);
  return prox->weights ? digest_of(digest, prox->weights, weights * sizeof(double)) : digest;
}

static const ol_schedule *function_in(const ol_schedule *lr) {
  while (lr && lr->form != OL_SCHEDULE_FUNCTION)
    lr = lr->inner;
  return lr;
}

ol_status ol_checkpoint_begin(ol_bundle *bundle, const char *kind, const ol_method *method,
                              const void *self, const ol_schedule *lr, const ol_prox *prox,
                              ol_error *err) {
  int64_t version = FORMAT_VERSION;
  uint64_t digests[] = {digest_schedule(lr), digest_prox(prox)};
  OL_TRY(ol_bundle_add_data(bundle, "format_version", OL_INT64, OL_SCALAR_SHAPE, &version, err));
  OL_TRY(ol_checkpoint_add_text(bundle, "kind of object", kind, err));
  OL_TRY(ol_checkpoint_add_text(bundle, "method", method->name, err));
  OL_TRY(add_fact(bundle, "lr", OL_INT64, 1, &digests[0], err));
  if (function_in(lr))
    OL_TRY(ol_bundle_add_data(bundle, LAST_LR, OL_FLOAT64, OL_VECTOR_SHAPE(2),
                              function_in(lr)->last_answer, err));
  OL_TRY(add_fact(bundle, "prox or set", OL_INT64, 1, &digests[1], err));
  return add_options(bundle, method->options, self, err);
}

typedef struct {
  char text[LONGEST_NAME];
} entry_name;

static entry_name name_of(const ol_state_entry *entry) {
  entry_name name;
  snprintf(name.text, sizeof name.text, "%s.%s", entry->scope, entry->name);
  return name;
}

ol_status ol_checkpoint_add_state(ol_bundle *bundle, const ol_state *state, ol_error *err) {
  uint64_t digest = 0;
  for (const ol_state_entry *entry = state->first; entry; entry = entry->next) {
    const void *data = ol_state_data(entry);
    OL_TRY(ol_bundle_add_data(bundle, name_of(entry).text, entry->dtype,
                              OL_VECTOR_SHAPE(entry->count), data, err));
    digest += digest_of(1, data, (size_t)entry->count * ol_dtype_size(entry->dtype));
  }
  return ol_bundle_add_data(bundle, "digest", OL_INT64, OL_SCALAR_SHAPE, &digest, err);
}

ol_status ol_checkpoint_find(const ol_bundle *bundle, const char *path, const char *name,
                             ol_dtype dtype, int64_t count, const ol_tensor **found,
                             ol_error *err) {
  const ol_tensor *t = *found = ol_bundle_find(bundle, name);
  if (t && ol_tensor_dtype(t) == dtype && (count < 0 || ol_tensor_size(t) == count))
    return OL_OK;
  return ol_fail(err, OL_IO, "%s is not a checkpoint of this work: its entry '%s' %s", path, name,
                 t ? "has another type or size" : "is missing");
}

/* A function is known by the last step length that it gave. */
static ol_status check_lr_function(const ol_bundle *bundle, const char *path, const ol_schedule *lr,
                                   ol_error *err) {
  if (!lr || !ol_bundle_find(bundle, LAST_LR))
    return OL_OK;
  const ol_tensor *entry;
  OL_TRY(ol_checkpoint_find(bundle, path, LAST_LR, OL_FLOAT64, 2, &entry, err));
  const double *then = ol_tensor_data(entry);
  double now = then[1];
  if (then[0] >= 1 && then[0] < 0x1p62)
    OL_TRY(ol_schedule_at(lr, (int64_t)then[0], &now, err));
  if (fabs(now - then[1]) <= 1e-12 * now) /* another machine may round otherwise */
    return OL_OK;
  return ol_fail(err, OL_INVALID,
                 "the checkpoint %s is of another run: its lr function gave %.10g at iteration "
                 "%.0f, and this one gives %.10g",
                 path, then[1], then[0], now);
}

ol_status ol_checkpoint_load(const char *path, const ol_bundle *expected, const ol_schedule *lr,
                             ol_bundle *bundle, ol_error *err) {
  OL_TRY(ol_npz_load(path, bundle, err));
  const ol_tensor *found;
  OL_TRY(ol_checkpoint_find(bundle, path, "format_version", OL_INT64, 1, &found, err));
  int64_t version = *(const int64_t *)ol_tensor_data(found);
  if (version != FORMAT_VERSION)
    return ol_fail(err, OL_IO,
                   "%s is a checkpoint of format version %" PRId64 ", and this optlua reads %d",
                   path, version, FORMAT_VERSION);
  for (int64_t i = 0; i < expected->count; i++) {
    const ol_named_tensor *fact = &expected->items[i];
    if (strncmp(fact->name, FACT, strlen(FACT)) != 0)
      continue;
    size_t bytes = bytes_of(&fact->tensor);
    found = ol_bundle_find(bundle, fact->name);
    if (!found || bytes_of(found) != bytes ||
        memcmp(ol_tensor_data(found), ol_tensor_data(&fact->tensor), bytes) != 0)
      return ol_fail(err, OL_INVALID,
                     "the checkpoint %s is of another run: its %s differs; to start afresh, remove "
                     "it or name another file",
                     path, fact->name + strlen(FACT));
  }
  return check_lr_function(bundle, path, function_in(lr), err);
}

/* The zip's checksums catch damage. The digest catches edits, for state holds positions in arrays.
 */
ol_status ol_checkpoint_restore_state(const ol_bundle *bundle, const char *path,
                                      const ol_state *state, ol_error *err) {
  const ol_tensor *t;
  uint64_t digest = 0;
  for (const ol_state_entry *entry = state->first; entry; entry = entry->next) {
    if (entry->may_be_absent && !ol_bundle_find(bundle, name_of(entry).text))
      continue;
    OL_TRY(
        ol_checkpoint_find(bundle, path, name_of(entry).text, entry->dtype, entry->count, &t, err));
    digest += digest_of(1, ol_tensor_data(t), bytes_of(t));
  }
  OL_TRY(ol_checkpoint_find(bundle, path, "digest", OL_INT64, 1, &t, err));
  if (*(const uint64_t *)ol_tensor_data(t) != digest)
    return ol_fail(err, OL_IO, "the checkpoint %s has been changed since it was written", path);
  for (const ol_state_entry *entry = state->first; entry; entry = entry->next) {
    t = ol_bundle_find(bundle, name_of(entry).text);
    if (!t)
      memset(ol_state_data(entry), 0, (size_t)entry->count * ol_dtype_size(entry->dtype));
    else if (entry->count)
      memcpy(ol_state_data(entry), ol_tensor_data(t), bytes_of(t));
  }
  return OL_OK;
}

/* The budgets and `certify` may change from one sitting to the next. */
static const ol_option fixed_settings[] = {OL_REAL(ol_settings, tol, 0, OL_ANY),
                                           OL_REAL(ol_settings, target, 0, OL_ANY),
                                           OL_INTEGER(ol_settings, batch, 0, OL_ANY),
                                           OL_INTEGER(ol_settings, seed, 0, OL_ANY),
                                           OL_CHOICE(ol_settings, sampling, 0, NULL),
                                           OL_CHOICE(ol_settings, output, 0, NULL),
                                           {0}};
static const ol_option fixed_requests[] = {
    OL_INTEGER(ol_requests, record, 0, OL_ANY), OL_BOOLEAN(ol_requests, record_x, 0), {0}};

ol_status ol_driver_describe(const ol_driver *driver, ol_bundle *bundle, ol_error *err) {
  const ol_run *run = &driver->run;
  OL_TRY(ol_checkpoint_begin(bundle, "solver", driver->method, driver->options_given,
                             driver->requests.lr, run->prox, err));
  OL_TRY(add_options(bundle, fixed_settings, &run->settings, err));
  OL_TRY(add_options(bundle, fixed_requests, &driver->requests, err));
  int64_t problem[] = {run->problem->rows, run->problem->residual_count, run->problem->dtype};
  OL_TRY(add_fact(bundle, "problem", OL_INT64, OL_COUNT(problem), problem, err));
  return add_fact(bundle, "start", OL_FLOAT64, run->n, run->x0, err);
}
