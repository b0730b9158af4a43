/* Checking arguments, alike on every Lua. A mistake raises at the caller's line and names the argument. */
#pragma once

#include "binding/state.h"

_Noreturn void rl_raise(lua_State *L, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Pushes nil, the message, the code and any detail. */
int rl_push_error(lua_State *L, const rl_error *error);

typedef enum rl_duration {
    RL_DURATION_WAIT,
    RL_DURATION_LEASE,
    RL_DURATION_MAX_HOLD,
    RL_DURATION_TAKEOVER,
    RL_DURATION_IO_TIMEOUT,
    RL_DURATION_SLEEP,
} rl_duration;

/* Wherever these want a number, a string of decimal digits does too. */
rl_time rl_check_seconds(lua_State *L, int index, const char *name, rl_time least, rl_time most);
rl_time rl_check_duration(lua_State *L, int index, const char *name, rl_duration sort);
bool rl_check_boolean(lua_State *L, int index, const char *name);
int64_t rl_check_integer(lua_State *L, int index, const char *name, int64_t least, int64_t most);
rl_slice rl_check_string(lua_State *L, int index, const char *name, size_t least, size_t most);
/* Raises if anything but nil follows. */
void rl_check_last(lua_State *L, int index);

/* The position from 1 of a word among some that are separated by spaces, or 0. */
int rl_word_position(rl_slice word, const char *list);

/* False if it is absent. Raises for anything but a table whose keys are among the space-separated words of the two
 * lists. */
bool rl_check_options(lua_State *L, int index, const char *name, const char *known, const char *also);
/* Nil, or the null that JSON decoders give. */
static inline bool rl_is_absent(lua_State *L, int index) {
    return lua_isnoneornil(L, index) || (lua_islightuserdata(L, index) && !lua_touserdata(L, index));
}

/* Pushes the field and returns true, unless it is absent. */
bool rl_push_option(lua_State *L, int table, const char *name);

/* Each leaves its target alone if the field is absent. Strings stay anchored by the table. */
void rl_option_duration(lua_State *L, int table, const char *name, rl_duration sort, rl_time *target);
void rl_option_integer(lua_State *L, int table, const char *name, int64_t least, int64_t most, int64_t *target);
void rl_option_boolean(lua_State *L, int table, const char *name, bool *target);
void rl_option_bytes(lua_State *L, int table, const char *name, char *target, size_t capacity, size_t *size);
void rl_option_text(lua_State *L, int table, const char *name, char *target, size_t capacity);

/* The length of a table with keys 1 to n and no others. */
size_t rl_check_list(lua_State *L, int index, const char *name);
