/* Redis Cluster's hash slots. No I/O. */
#pragma once

#include "base/bytes.h"

#define RL_SLOTS 16384
#define RL_ANY_SLOT (-1)

/* The part of a key that decides its slot: its hash tag, or else all of it. */
rl_slice rl_slot_hashed_part(rl_slice key);
int rl_slot_of(rl_slice key);
/* The smallest number whose decimal text hashes to the slot. Stored key names depend on it. Needs the
 * runtime's mutex. */
uint32_t rl_slot_tag(int slot);
