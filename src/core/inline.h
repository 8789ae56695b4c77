#pragma once

/* For a function whose constant arguments are meant to specialize it at each call. */
#define INLINE static inline __attribute__((always_inline))
