/* A process that kills the groups when we die, or when a deadline passes while we are stopped. */
#pragma once

#include "base/clock.h"
#include "command/groups.h"

typedef struct rl_guard {
    pid_t pid; /* 0 while there is none */
    int orders;
} rl_guard;

/* Call with every signal blocked, which the guard keeps so. Returns 0 or an errno. */
int rl_guard_start(rl_guard *guard, rl_groups groups, rl_time deadline);
void rl_guard_move(const rl_guard *guard, rl_groups groups, rl_time deadline);
/* Leaves the groups alone. */
void rl_guard_stop(rl_guard *guard);
