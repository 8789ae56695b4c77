/* A loss over any rows of a dataset. The host gives it as a problem for each number of rows, which
 * reads its data from `shown`, so choosing other rows costs a few pointers or one gather. */
#pragma once

#include "problem/batch.h"

/* For each field, the first of its chosen rows, or an ol_sparse of them. */
typedef struct {
  const void *data[OL_MAX_FIELDS];
  uint64_t stamp; /* differs whenever they do */
} ol_shown;

enum { OL_KEPT_LOSSES = 6 };

typedef struct ol_terms ol_terms;
struct ol_terms {
  ol_dataset *data;
  int first_field; /* those before it are not for the loss */
  /* Gives the loss of `count` rows, which the host keeps until it is asked for `slot` again. */
  ol_status (*open)(ol_terms *self, int slot, int64_t count, ol_problem **loss, ol_error *err);
  void *host;

  struct {
    int64_t count;
    ol_problem *loss;
  } kept[OL_KEPT_LOSSES];
  int latest, next_slot;
  ol_shown shown;
  ol_rows range; /* what is shown, if that is a range; else its count is 0 */
  uint64_t version;
  char *gathered[OL_MAX_FIELDS];
  ol_sparse sparse[OL_MAX_FIELDS];
};

ol_status ol_terms_select_any(ol_terms *terms, const ol_rows *rows, ol_problem **loss,
                              ol_error *err);

/* From one row of dense data to another, only the pointers move. False in any other case. */
static inline bool ol_terms_move_to_row(ol_terms *terms, int64_t row) {
  ol_dataset *set = terms->data;
  if (terms->range.count != 1 || terms->range.first == row || ol_field_is_stale(set->fields))
    return false;
  terms->range.count = 0;
  const void **shown = terms->shown.data;
  for (const ol_field *field = set->fields + terms->first_field, *end = set->fields + set->count;
       field < end; field++) {
    if (field->sparse || ol_field_is_stale(field))
      return false;
    *shown++ = ol_field_row(field, row);
  }
  terms->range = (ol_rows){row, 1};
  terms->version = set->version;
  terms->shown.stamp = ++set->selections;
  return true;
}

/* Gives the loss of `rows`, which answers for them until the next call. */
static inline ol_status ol_terms_select(ol_terms *terms, const ol_rows *rows, ol_problem **loss,
                                        ol_error *err) {
  if (rows->count != 1 || terms->kept[terms->latest].count != 1 ||
      !ol_terms_move_to_row(terms, ol_row_at(rows, 0)))
    return ol_terms_select_any(terms, rows, loss, err);
  *loss = terms->kept[terms->latest].loss;
  return OL_OK;
}

/* Of the loss that was selected last. */
const char *ol_terms_why_not_replayed(const ol_terms *terms);
void ol_terms_release(ol_terms *terms);
