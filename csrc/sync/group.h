/* What multi and red locks share: a handle made of other locks, and the bookkeeping of an attempt on it. */
#pragma once

#include "sync/hold.h"

/* NULL with an error for members that cannot be combined. */
rl_handle *rl_group_new(const rl_kind *kind, rl_handle *const *members, size_t count, const rl_traits *traits,
                        rl_error *error);
/* Where a member stood in the list that was given. */
size_t rl_group_position(const rl_handle *group, size_t index);

typedef struct rl_contest {
    rl_op op;
    rl_handle *handle;
    rl_demand demand;
    rl_owner owner;
    rl_op *bids[RL_MAX_MEMBERS]; /* one that is done has its hold */
    rl_op *undoing;
    rl_error outcome;
    void (*again)(struct rl_contest *contest);
} rl_contest;

/* `size` is that of a structure that begins with the contest. */
rl_contest *rl_contest_new(size_t size, rl_handle *handle, const rl_demand *demand);
/* False if it failed the contest, for want of memory. */
bool rl_contest_bid(rl_contest *contest, size_t index, rl_time deadline, void (*done)(void *contest, rl_op *bid));
/* Bids that are still running go on, and their holds join the group's. */
void rl_contest_win(rl_contest *contest);
/* Gives back everything. Then it starts `again` if the failure may pass and there is time, or else reports it. */
void rl_contest_retreat(rl_contest *contest, const rl_error *failure, void (*again)(rl_contest *contest));
