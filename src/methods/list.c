#include "methods/list.h"

#include <string.h>

const ol_method *const ol_methods[] = {
#define OL_METHOD(name) &ol_method_##name,
#include "methods/list.def"
#undef OL_METHOD
    NULL};

const ol_method *ol_find_method(const char *name) {
  const ol_method *const *method = ol_methods;
  while (*method && strcmp((*method)->name, name) != 0)
    method++;
  return *method;
}
