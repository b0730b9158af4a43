/* A gate is one client's crowd of waiters on one name and kind, and their subscriptions.
 *
 * Only the seated waiters talk to Redis. The others queue here, so a crowd costs Redis no more than a few. */
#pragma once

#include "sync/handle.h"

typedef struct rl_bid rl_bid;

typedef struct rl_gate {
    rl_list in_object, in_client;
    rl_object *object;
    const rl_kind *kind;
    bool poll;
    rl_list seated, queued;
    unsigned seats_taken, waiters;
    bool answered; /* Redis has replied to one of them, and nothing has failed since */

    bool listening;
    rl_listener releases, hand_offs;
    unsigned heard;  /* counts the reasons to ask again */
    unsigned pauses; /* announced frees that our queue has an order for already */
    rl_timer linger;
} rl_gate;

/* Seats or queues the bid, or lets it ask unseated. Either way it is the gate that has it ask. */
bool rl_gate_enter(rl_bid *bid);
/* Subscribes if need be. False if the bid has been put in the local queue. */
bool rl_gate_refused(rl_bid *bid, int64_t room);
/* `room` is what a grant has left for others. */
void rl_gate_exit(rl_bid *bid, int64_t room);
/* True if Redis is known to be refusing this crowd, so that a queued bid may time out without asking. */
bool rl_gate_vouches(const rl_gate *gate);

size_t rl_gates_queued(const rl_handle *handle);
void rl_gates_close(rl_client *client);
