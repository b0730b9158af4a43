/* When holds are released: by their caller, or for it. */
#pragma once

#include "hold/ending.h"

rl_op *rl_release_start(rl_hold *hold);
/* The same, with nobody to hear the outcome. */
void rl_release_unobserved(rl_hold *hold);
/* The owner's latest hold; also one that the end of `scope` has just released. */
rl_hold *rl_release_target(const rl_handle *lock, const rl_owner *owner, rl_scope *scope);
/* The failure of a release that has no target. */
rl_op *rl_release_refusal(const rl_handle *lock);

/* Its owner has ended, or its client is closing. */
void rl_release_automatically(rl_hold *hold);
void rl_release_all(rl_client *client);
/* For a grant that never reached its caller. Gives up the reference and clears the pointer. */
void rl_release_unclaimed(rl_hold **hold);
/* The program can no longer reach it. Gives up the reference. */
void rl_release_dropped(rl_hold *hold);
/* Leaves what was granted in Redis. */
void rl_release_nothing(rl_hold *hold);
