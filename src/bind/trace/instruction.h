/* The instructions of Lua's virtual machine (lopcodes.h), which are the same in all of Lua 5.4. */
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(LUA_VERSION_NUM == 504, "this reads the bytecode of Lua 5.4");

enum { OLB_GETUPVAL = 9, OLB_GETTABUP = 11, OLB_GETTABLE = 12, OLB_GETFIELD = 14 };
enum { OLB_SETTABUP = 15, OLB_SETTABLE = 16 };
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

/* How CallInfo (lstate.h) begins. A hook has no other way to the instruction. */
typedef struct {
  void *function, *top, *previous, *next;
  const unsigned char *after_next_instruction;
} olb_call_info;

/* For a count hook. */
static inline olb_instruction olb_next_instruction(const lua_Debug *event) {
  return olb_decode(((const olb_call_info *)event->i_ci)->after_next_instruction, -1);
}

#define OLB_UNKNOWN_LUA "this is not the virtual machine of Lua 5.4, which optlua must look into"

/* Raises unless the running Lua is laid out as this file says. */
void olb_check_virtual_machine(lua_State *L);
