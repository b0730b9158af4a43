/* The caller's own commands and scripts, through a client or a hold: Lua values to words, and replies back. */
#pragma once

#include "binding/call.h"

/* Both take the arguments after self. `guard` is NULL for a client's own. */
int rl_run_command(rl_call *call, rl_client *client, rl_hold *guard, rl_node *node);
int rl_make_script(lua_State *L, rl_client *client, rl_hold *guard);
