/* The one way in which a hold ends, be it by a release, a commit, an export or a store.
 *
 * It stops being valid before anything is sent. It gets a verdict at once, which Redis's answer may correct. Whatever
 * is left of it in Redis after a failure is withdrawn in the background. */
#pragma once

#include "hold/hold.h"

typedef struct rl_end {
    rl_ending by;
    enum { RL_ASKS_REDIS, RL_TELLS_REDIS, RL_LEAVES_REDIS } manner; /* the first waits for the answer */
    bool just_seen;                                                 /* by Redis, which ran its commit */

    /* In place of the withdrawal, for a lock's only hold. It gets ARG.left_behind and any `ttl` as ARG.lease, returns 1
     * if this or an earlier copy found the hold, and is confirmed by the replicas. May be NULL. */
    rl_own_script *script;
    rl_slice left_behind;
    rl_time ttl;
    bool leaves_holder; /* what is left behind holds the lock, so it is withdrawn unless the caller hears of it */
} rl_end;

/* Returns an operation only for RL_ASKS_REDIS. A hold that has ended already is left as it is. */
rl_op *rl_end_hold(rl_hold *hold, const rl_end *how);
/* True if the hold's end would give its lease to a waiter of this client. If not, they are sent to Redis now. */
bool rl_end_will_pass(const rl_hold *hold);
/* For a lease that has no hold. Fails as `lost` if Redis had none either. */
rl_op *rl_end_lease(rl_lease *lease);
