/* LIBSVM and SVMlight files: a row is "label [qid:n] index:value ... [# comment]". */
#pragma once

#include "core/sparse.h"
#include "core/tensor.h"
#include "io/input.h"

typedef struct {
  int64_t features; /* given: the number of columns, or -1 for the largest index */
  bool zero_based;  /* given */
  ol_sparse *matrix;
  ol_tensor labels;
} ol_libsvm;

/* An ol_parser for an ol_libsvm whose results start empty. */
ol_status ol_libsvm_parse(ol_input *in, void *libsvm, ol_error *err);
void ol_libsvm_release(ol_libsvm *data);
