/* The names that an acquire script may use, besides those of hold/inputs.h. */
#pragma once

#include "hold/inputs.h"
#include "wait/waiter.h"

/* Those of lib/hand_off.lua. */
static const rl_key key_queue = {RL_OWN("queue")};
static const rl_key key_turn = {RL_OWN("turn")};

/* What the last refusal said to remember, or 0. */
RL_ARGUMENT(memo, RL_NUMBER(inputs->waiter->memo))
RL_ARGUMENT(queue_id, rl_lease_queue_id(inputs->lease, (rl_id *)space))
/* For a resume: the field that the ticket stands for. */
RL_ARGUMENT(exported, rl_text(inputs->waiter->demand.resumes->field))
/* It will ask again if it is refused. */
RL_ARGUMENT(waits, RL_FLAG(inputs->waiter->queue))
/* For a reader: the field of its owner's write hold. */
RL_ARGUMENT(own_write,
            inputs->waiter->own_write ? rl_lease_id(inputs->waiter->own_write->lease, (rl_id *)space) : rl_text(""))

/* The fields that every kind with leases has, given the usual names of its scripts. */
#define RL_LEASED                                                                                                      \
    .grant = RL_GRANTS_HOLD, .contend = rl_waiter_start, .acquire = &acquire_script, .withdraw = &withdraw_script,     \
    .renew = &renew_script, .commit = &commit_script
