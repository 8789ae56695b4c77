#include "problem/dataset.h"

#include "core/threads.h"
#include "kernels/vector.h"
#include "kernels/vector_kernels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { BLOCK_ELEMENTS = 1 << 19, SHORTEST_BLOCK = 256, LONGEST_BLOCK = 1 << 14 };

typedef struct {
  ol_dtype dtype;
  const char *data;
  bool finite;
  int64_t found[OL_MAX_THREADS];
} fault_search;

static double value_at(const fault_search *search, int64_t i) {
  return search->dtype == OL_FLOAT32 ? ((const float *)search->data)[i]
                                     : ((const double *)search->data)[i];
}

static void search_share(void *context, int64_t first, int64_t last, int worker) {
  fault_search *search = context;
  const char *start = search->data + (size_t)first * ol_dtype_size(search->dtype);
  search->found[worker] = -1;
  if (ol_vector_kernels(search->dtype)->zero_if_finite(last - first, start, NULL) == 0)
    return;
  for (int64_t i = first; i < last && search->found[worker] < 0; i++) {
    double value = value_at(search, i);
    if (isnan(value) || (search->finite && isinf(value)))
      search->found[worker] = i;
  }
}

static ol_status refuse(const ol_field *field, int64_t at, double value, ol_error *err) {
  const ol_sparse *a = field->sparse;
  int64_t row = a ? 0 : at / field->row_size, column = a ? a->column[at] : at % field->row_size;
  while (a && a->start[row + 1] <= at)
    row++;
  return ol_fail(err, OL_INVALID, "%s has %s at row %" PRId64 ", column %" PRId64 "%s", field->name,
                 isnan(value) ? "NaN" : "an infinite value", row + 1, column + 1,
                 isnan(value) ? "; drop or fill in the missing values" : "");
}

static ol_status check_values(const ol_field *field, const void *data, int64_t count,
                              ol_error *err) {
  if (field->dtype == OL_INT64 || count == 0)
    return OL_OK;
  fault_search search = {field->dtype, data, field->finite};
  int workers = ol_workers_for(count, 8 * OL_VECTOR_GRAIN);
  ol_parallel(workers, count, search_share, &search);
  for (int i = 0; i < workers; i++)
    if (search.found[i] >= 0)
      return refuse(field, search.found[i], value_at(&search, search.found[i]), err);
  return OL_OK;
}

static ol_status take_tensor(ol_field *field, ol_error *err) {
  ol_tensor dense, frozen;
  OL_TRY(ol_tensor_dense(&field->source, field->dtype, &dense, err));
  ol_status status = ol_tensor_freeze(&dense, &frozen, err);
  ol_tensor_release(&dense);
  OL_TRY(status);
  field->row_size = ol_tensor_size(&frozen) / field->shape.dim[0];
  field->row_bytes = (size_t)field->row_size * ol_dtype_size(field->dtype);
  status = check_values(field, ol_tensor_data(&frozen), ol_tensor_size(&frozen), err);
  if (status != OL_OK) {
    ol_tensor_release(&frozen);
    return status;
  }
  ol_tensor_release(&field->held);
  field->held = frozen;
  field->data = ol_tensor_data(&frozen);
  field->version = field->source.storage->version;
  return OL_OK;
}

ol_status ol_dataset_add(ol_dataset *set, const char *name, const ol_tensor *tensor,
                         ol_sparse *sparse, bool finite, ol_error *err) {
  ol_shape shape =
      sparse ? *OL_MATRIX_SHAPE(sparse->rows, sparse->columns) : *ol_tensor_shape(tensor);
  if (set->count == OL_MAX_FIELDS)
    return ol_fail(err, OL_INVALID, "the data may hold at most %d tensors", OL_MAX_FIELDS);
  if (shape.rank == 0 || shape.dim[0] == 0)
    return ol_fail(err, OL_INVALID, "%s has no rows", name);
  if (set->count > 0 && shape.dim[0] != set->rows)
    return ol_fail(err, OL_INVALID, "%s has %" PRId64 " rows, but %s has %" PRId64 " rows",
                   set->fields[0].name, set->rows, name, shape.dim[0]);
  set->rows = shape.dim[0];
  ol_field *field = &set->fields[set->count++];
  field->shape = shape;
  field->finite = finite;
  snprintf(field->name, sizeof field->name, "%s", name);
  if (sparse) {
    field->sparse = ol_sparse_retain(sparse);
    field->dtype = OL_FLOAT64;
    field->row_size = ol_ceil_div(ol_sparse_entries(sparse), sparse->rows);
    return check_values(field, sparse->value, ol_sparse_entries(sparse), err);
  }
  field->source = ol_tensor_view(tensor, &tensor->window);
  field->dtype = ol_tensor_dtype(tensor);
  return take_tensor(field, err);
}

ol_status ol_dataset_refresh(ol_dataset *set, ol_error *err) {
  for (ol_field *field = set->fields; field < set->fields + set->count; field++)
    if (ol_field_is_stale(field)) {
      OL_TRY(take_tensor(field, err));
      set->version++;
    }
  return OL_OK;
}

void ol_dataset_release(ol_dataset *set) {
  for (ol_field *field = set->fields; field < set->fields + set->count; field++) {
    ol_sparse_release(field->sparse);
    ol_tensor_release(&field->source);
    ol_tensor_release(&field->held);
  }
}

int64_t ol_dataset_block(const ol_dataset *set, int64_t count) {
  if (count <= SHORTEST_BLOCK)
    return count;
  int64_t row_size = 1;
  for (int i = 0; i < set->count; i++)
    row_size += set->fields[i].row_size;
  int64_t longest = ol_min(ol_max(BLOCK_ELEMENTS / row_size, SHORTEST_BLOCK), LONGEST_BLOCK);
  return ol_ceil_div(count, ol_ceil_div(count, longest));
}
