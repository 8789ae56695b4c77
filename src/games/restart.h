/* When a method for games should go on from the mean of its iterates (Applegate, Hinder, Lu and
 * Lubin, 2023). The mean cancels the rotation that slows the iterates themselves. */
#pragma once

#include <stdbool.h>

/* All doubles, so that a checkpoint takes it as one array. It starts as {0}. */
typedef struct {
  double steps, weight; /* in the mean: the iterates, and their step lengths */
  double error;         /* at the latest restart */
  double last_error;    /* at the latest check */
  double total;         /* steps of the whole run */
} ol_restart;

/* Counts an iterate, and gives its share of the new mean. */
static inline double ol_restart_share(ol_restart *restart, double step) {
  restart->steps++;
  restart->total++;
  restart->weight += step;
  return step / restart->weight;
}

/* `error` is that of the mean or of the iterate, whichever is less. If true, the mean is empty. */
static inline bool ol_restart_is_due(ol_restart *restart, double error) {
  bool due = error <= 0.2 * restart->error ||
             (error <= 0.8 * restart->error && error > restart->last_error) ||
             restart->steps >= 0.36 * restart->total;
  restart->last_error = error;
  if (due)
    *restart = (ol_restart){.error = error, .last_error = error, .total = restart->total};
  return due;
}
