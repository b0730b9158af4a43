/* Invariants, checked in the builds that specs and the simulator run. Never use it on what came from the network. */
#pragma once

#ifdef RL_CHECKED
#include <assert.h>
#define RL_ASSERT(condition) assert(condition)
#else
#define RL_ASSERT(condition) ((void)0)
#endif
