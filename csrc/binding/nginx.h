/* Living inside nginx, through a few of its exported functions, found at run time. All of it runs on the worker's
 * thread.
 *
 * The worker watches our loop's descriptor and does the I/O itself, and a finished operation posts its waiter's
 * ngx.semaphore. A request's cleanup handler ends its scope. */
#pragma once

#include "binding/call.h"

/* The loop that every Lua state of an nginx process shares, since nginx can never be made to forget it; else NULL. */
rl_loop *rl_nginx_loop(lua_State *L);
/* Fills in how the call may wait, and its request. */
void rl_nginx_locate(rl_call *call, const char *phase);
/* With the mutex held. Leaves the loop unexported if the worker must poll. */
void rl_nginx_attach(rl_state *state);
bool rl_nginx_wakes_by_event(const rl_state *state);
/* Each phase runs in a coroutine of its own. The first to use a lock in a phase stands for the request, so that what
 * one phase acquires the next can release. */
bool rl_nginx_is_request_itself(rl_call *call, uint64_t coroutine);
