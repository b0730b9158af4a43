/* The wait-and-grant machine, shared by every primitive on one server: ask, park until something may have changed, ask
 * again; end with a hold, or with nothing left in Redis. All its requests carry one id, so a later one finds what an
 * unanswered one won. */
#pragma once

#include "hold/hold.h"
#include "wait/messages.h"
#include "wait/wait_queue.h"

/* A TTL that was set no earlier than `from`, with the token or the room that is left. */
typedef struct rl_win {
    rl_time from, ttl;
    int64_t value;
} rl_win;

typedef enum rl_waiter_state {
    RL_WAITER_PARKED,       /* until a message, or until it is time to look again */
    RL_WAITER_QUEUED,       /* behind its client's others */
    RL_WAITER_SITTING_OUT,  /* an outage, which is its operation's error */
    RL_WAITER_EXPECTS_PASS, /* without having asked, until its client's run of passes ends */
    /* These four count as asking. */
    RL_WAITER_AWAITS_PRESENCE,
    RL_WAITER_ASKING,
    RL_WAITER_CONFIRMING,     /* a grant that had little time left */
    RL_WAITER_BARRING_COPIES, /* of the request that won */
    RL_WAITER_WITHDRAWING,    /* its operation's error is what it will report */
} rl_waiter_state;

/* What unanswered copies of its requests may yet do. Zeroed, there are none. */
typedef struct rl_doubt {
    rl_time until;        /* one may run */
    rl_time record_until; /* the plain permits that it took would be on record; 0 for other grants */
} rl_doubt;

/* Every acquire allocates one, and glibc's per-thread cache serves up to 1,032 bytes. */
struct rl_waiter {
    rl_op op; /* its timer is the end of the wait */
    rl_demand demand;
    rl_owner owner;
    rl_lease *lease; /* NULL once it has gone to a hold, or been withdrawn */
    rl_hold *own_write;
    rl_holder *holder; /* of a lock, while it waits */
    rl_list in_holder;
    bool may_reenter; /* its owner has been granted the lock through another waiter */
    rl_waiter_state state;

    rl_wait_queue *queue; /* NULL if it will not wait */
    rl_list in_queue;
    bool seated, was_queued;
    rl_listener personal;
    rl_timer recheck;
    rl_task step;

    rl_time started_at, asked_at, retry_at;
    uint32_t record;   /* the number of the takeover record in that request */
    rl_time joined_at; /* no later than its first entry in Redis's queue; 0 if it has none */
    bool touched;      /* Redis may have something under its id */
    bool woken;        /* since it last asked */
    bool has_notice;
    rl_notice notice;
    unsigned polls;
    unsigned heard; /* the queue's count when it last asked */
    rl_doubt doubt;
    rl_win won;
    int64_t memo, token_floor;
};

rl_op *rl_waiter_start(rl_handle *handle, const rl_demand *demand);

static inline rl_options rl_waiter_options(const rl_waiter *waiter) {
    return rl_options_over(waiter->demand.options, &waiter->lease->handle->options);
}

static inline const rl_kind *rl_waiter_kind(const rl_waiter *waiter) {
    return waiter->lease->handle->kind;
}

static inline bool rl_waiter_is_asking(const rl_waiter *waiter) {
    return waiter->state >= RL_WAITER_AWAITS_PRESENCE && waiter->state <= RL_WAITER_BARRING_COPIES;
}

static inline bool rl_waiter_expects_pass(const rl_waiter *waiter) {
    return waiter->state == RL_WAITER_EXPECTS_PASS;
}

/* These act later, as a task. */
void rl_waiter_wake(rl_waiter *waiter);
void rl_waiter_notice(rl_waiter *waiter, const rl_notice *notice);
void rl_waiter_offer_reentry(rl_waiter *waiter);

/* Its steps, for grant.c and for passing. */
void rl_waiter_ask(rl_waiter *waiter);
/* The request may be NULL for want of memory. */
void rl_waiter_submit(rl_waiter *waiter, rl_waiter_state state, rl_request *request,
                      void (*answered)(void *waiter, rl_request *request));
/* Pauses and asks again if the error may pass and there is time, or else fails. */
void rl_waiter_sit_out(rl_waiter *waiter, const rl_error *error);
void rl_waiter_fail(rl_waiter *waiter, const rl_error *error);
/* `room` is what its grant has left for others. */
void rl_waiter_stop_waiting(rl_waiter *waiter, int64_t room);
void rl_waiter_drop_lease(rl_waiter *waiter);
