/* lock:update. The updates of one lock and key that wait in one client share a turn: one grant, one read, each caller's
 * function in order, one guarded write. The turn belongs to none of them, so any may vanish at any moment.
 *
 * A caller waits twice: for the value, and after its function for the write. */
#pragma once

#include "hold/hold.h"

/* The turns on one lock and key, one after the other. */
typedef struct rl_updates rl_updates;

/* Succeeds when it is this caller's go. */
rl_op *rl_update_start(rl_handle *lock, rl_slice key, const rl_demand *demand);
/* After that success. The value, whose data is NULL if the key is absent, lasts until one of the two below is called.
 */
rl_updates *rl_update_take(rl_op *op, rl_slice *value);

typedef enum rl_change { RL_LEAVES, RL_SETS, RL_DELETES } rl_change;

/* One of these must follow, and ends the use of `updates`. The operation ends with the turn's write. */
rl_op *rl_update_submit(rl_updates *updates, rl_change change, rl_slice value);
void rl_update_abandon(rl_updates *updates);
