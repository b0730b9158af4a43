/* What multi and red locks share: a handle made of other locks, and the bookkeeping of an attempt on it. */
#pragma once

#include "kinds/lock/lock.h"

/* NULL with an error for members that cannot be combined. */
rl_handle *rl_group_new(const rl_kind *kind, rl_handle *const *members, size_t count, rl_error *error);

typedef struct rl_attempt {
    rl_op op;
    rl_demand demand;
    rl_owner owner;
    rl_op *waiters[RL_MAX_MEMBERS]; /* one that is done has its hold */
    rl_error outcome;
    void (*again)(struct rl_attempt *attempt);
} rl_attempt;

/* `size` is that of a structure that begins with the attempt. */
rl_attempt *rl_attempt_new(size_t size, rl_handle *handle, const rl_demand *demand);
/* False if it failed the attempt, for want of memory. */
bool rl_attempt_ask(rl_attempt *attempt, size_t index, rl_time deadline, void (*done)(void *attempt, rl_op *waiter));
/* Waiters that are still running go on, and their holds join the group's. */
void rl_attempt_win(rl_attempt *attempt);
/* Gives back everything. Then it starts `again` if the failure may pass and there is time, or else reports it. */
void rl_attempt_retreat(rl_attempt *attempt, const rl_error *failure, void (*again)(rl_attempt *attempt));
