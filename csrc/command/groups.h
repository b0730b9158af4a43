/* The process groups of the program that `redlatch run` runs. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The program starts in a group that it does not lead, since setsid(1) would otherwise fork and return at once. It may
 * then make a group of its own, as that and timeout(1) do. An id is 0 once it may have gone to someone else. */
typedef struct rl_groups {
    pid_t given, own;
} rl_groups;

/* Returns the id of a new group, or -1. Its founder has ended, and the group lasts until that is waited for. */
pid_t rl_groups_found(void);
/* False if one of them holds only processes that we may not signal. Safe in a signal handler. */
bool rl_groups_signal(rl_groups groups, int number);
/* Forgets those that are empty, and tells whether any is left. `own` may yet be made while the program lives. */
bool rl_groups_prune(rl_groups *groups, bool program_lives);
