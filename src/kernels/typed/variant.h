/* What a kernel file knows of the build that it is in (see cmake/kernels.cmake). */
#pragma once

#include "core/inline.h"

#include <stdint.h>
#include <tgmath.h>

#if defined OL_FOR_FLOAT32
typedef float element;
#elif defined OL_FOR_INT64
typedef int64_t element;
#else
typedef double element;
#endif

/* The signed integer of the same size. */
#ifdef OL_FOR_FLOAT32
typedef int32_t element_bits;
#else
typedef int64_t element_bits;
#endif

#if defined __AVX512F__
#define VECTOR_BYTES 64
#elif defined __AVX2__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

/* Elements in one vector register. */
enum { LANES = VECTOR_BYTES / sizeof(element) };

#ifdef OL_FOR_INT64
#define IS_NAN(a) 0
#else
#define IS_NAN(a) ((a) != (a))
#endif

#define OL_PASTE_(a, b) a##b
#define OL_PASTE(a, b) OL_PASTE_(a, b)
#define OL_JOIN_(a, b) a##_##b
#define OL_JOIN(a, b) OL_JOIN_(a, b)

/* This build's name for the table that a file exports, such as name_avx2_float32. */
#define OL_VARIANT(name) OL_JOIN(name, OL_SUFFIX)
