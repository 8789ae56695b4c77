/* The instructions of Lua's virtual machine (lopcodes.h), which are the same in all of Lua 5.4. */
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(LUA_VERSION_NUM == 504, "this reads the bytecode of Lua 5.4");

enum { OLB_GETUPVAL = 9, OLB_GETTABUP = 11, OLB_GETFIELD = 14, OLB_SETTABUP = 15 };
enum { OLB_EQ = 57, OLB_EQK = 60, OLB_EQI = 61 }; /* with a register, a constant, an immediate */

typedef struct {
  unsigned op, a, b, c;
} olb_instruction;

static inline olb_instruction olb_decode(const unsigned char *code, ptrdiff_t at) {
  uint32_t word;
  memcpy(&word, code + at * (ptrdiff_t)sizeof word, sizeof word);
  return (olb_instruction){word & 0x7F, word >> 7 & 0xFF, word >> 16 & 0xFF, word >> 24};
}

static inline bool olb_is_equality(olb_instruction i) {
  return i.op == OLB_EQ || i.op == OLB_EQK || i.op == OLB_EQI;
}
