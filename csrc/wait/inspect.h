/* What anyone may do to a lock or semaphore without holding it. A multi or red lock answers with a quorum of its
 * members. */
#pragma once

#include "client/handle.h"
#include "client/registration.h"

/* The reply is { milliseconds left, 0, holders, an empty list }. */
rl_op *rl_holders_start(rl_handle *lock);
/* The same, with the waiters that Redis knows of and their first ids. It goes on to look up the clients that have
 * registered. */
rl_op *rl_inspect_start(rl_handle *lock);
/* Of an inspection of one lock: steps `at`, from 0, to each client that was found. False after the last. */
bool rl_inspect_next_client(const rl_op *inspection, size_t *at, rl_slice *uuid, rl_registered *registered);
/* The reply is 1 if it was held. */
rl_op *rl_force_release_start(rl_handle *lock);
