/* A symmetric matrix that is known only through its products. */
#pragma once

#include "core/memory.h"

typedef struct {
  int64_t size;
  ol_status (*apply)(void *context, const double *v, double *product, ol_error *err);
  void *context;
  double noise; /* the error of a product, relative to the matrix's norm; 0 for plain rounding */
} ol_operator;

/* Refuses an operator that is clearly not symmetric, at the cost of two products. */
ol_status ol_check_operator(const char *what, const ol_operator *matrix, ol_error *err);

/* A budget for an iterative solve. Short vectors can afford what a hard spectrum needs. */
static inline int64_t ol_default_products(int64_t size) {
  return ol_min(ol_max(1000000000 / ol_max(size, 1), 4000), 100000);
}
