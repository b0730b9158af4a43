/* The methods that every lock has besides acquiring. */
#pragma once

#include "binding/call.h"

int rl_lock_release(lua_State *L);
int rl_lock_hold_count(lua_State *L);
int rl_lock_is_locked(lua_State *L);
int rl_lock_inspect(lua_State *L);
int rl_lock_force_release(lua_State *L);

/* For lua/redlatch/resty. */
extern const rl_function rl_lock_functions[];
