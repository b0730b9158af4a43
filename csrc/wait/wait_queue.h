/* One client's waiters on one name and kind, and their subscriptions.
 *
 * Only the seated waiters talk to Redis. The others queue here, so a crowd costs Redis no more than a few. */
#pragma once

#include "client/inputs.h"

typedef struct rl_waiter rl_waiter;

typedef struct rl_wait_queue {
    rl_list in_name, in_client;
    rl_name *name;
    const rl_kind *kind;
    int64_t settings[RL_MAX_SETTINGS], count; /* of the waiter that it was made for */
    rl_list seated, queued;
    unsigned seats_taken, waiters;
    bool answered;    /* Redis has replied to one of them, and nothing has failed since */
    rl_time retry_at; /* by the latest refusal */

    bool listening;
    rl_listener releases, hand_offs;
    unsigned heard;  /* counts the reasons to ask again */
    unsigned pauses; /* announced frees that our queue has an order for already */
    rl_timer linger;

    rl_timer census;
    rl_request *report;
    int64_t reported;
} rl_wait_queue;

/* For lib/census.lua: where each client says how many of its callers wait, and under which name. */
static const rl_key key_census = {RL_OWN("census")};
rl_slice rl_census_reporter(const rl_handle *handle, rl_spelling *space);
RL_ARGUMENT(reporter, rl_census_reporter(inputs->handle, space))

/* Seats or queues the waiter, or lets it ask unseated. Either way it is the queue that has it ask. */
bool rl_wait_queue_enter(rl_waiter *waiter);
/* Subscribes if need be. False if the waiter has been put in the local queue. */
bool rl_wait_queue_refused(rl_waiter *waiter, int64_t room);
/* `room` is what a grant has left for others. */
void rl_wait_queue_exit(rl_waiter *waiter, int64_t room);
bool rl_wait_queue_hears_hand_offs(const rl_wait_queue *queue);
/* True if Redis is known to be refusing this crowd, so that a queued waiter may time out without asking. */
bool rl_wait_queue_vouches(const rl_wait_queue *queue);

bool rl_wait_queues_vouch(const rl_handle *handle);
/* The client's callers that wait on this side of the name, and have no entry in Redis's queue. */
int64_t rl_wait_queues_unlisted(const rl_handle *handle);
void rl_wait_queues_close(rl_client *client);
