#include "methods/list.h"

const ol_method *const ol_methods[] = {
#define OL_METHOD(name) &ol_method_##name,
#include "methods/list.def"
#undef OL_METHOD
    NULL};
