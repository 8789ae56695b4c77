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

/* Gives the loss of `rows`, which answers for them until the next call. */
ol_status ol_terms_select(ol_terms *terms, const ol_rows *rows, ol_problem **loss, ol_error *err);
/* Of the loss that was selected last. */
const char *ol_terms_why_not_replayed(const ol_terms *terms);
void ol_terms_release(ol_terms *terms);
