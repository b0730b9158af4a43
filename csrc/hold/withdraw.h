/* Taking a lease out of Redis in the background, whatever became of it: a hold, a place in a queue, or a request never
 * answered. The request goes on through outages, until what it would remove has lapsed anyway. */
#pragma once

#include "hold/lease.h"

/* Ends the lease, and withdraws it unless it had ended. */
void rl_withdraw_send(rl_lease *lease);
/* For one whose end has failed. Then withdraws the field `successor` too, unless that is empty. */
void rl_withdraw_again(rl_lease *lease, const char *successor);
/* Only the part of a withdrawal that bars unanswered copies of the acquire. Not yet submitted. */
rl_request *rl_withdraw_block_request(const rl_lease *lease);
/* Only removes its takeover record, if it may have one. */
void rl_withdraw_presence(const rl_lease *lease);
