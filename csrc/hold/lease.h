/* A lease is one request's stake in Redis, from its first attempt to its release, and what we may safely believe of it.
 *
 * The rule behind all of it: a TTL counts from when its request was sent, less a margin for drift, and a lease that has
 * once run out stays lost. */
#pragma once

#include "client/inputs.h"
#include "hold/takeover.h"

typedef enum rl_lease_state {
    RL_LEASE_SOUGHT,
    RL_LEASE_HELD,
    RL_LEASE_LOST, /* its field may linger, and is yet to be cleared */
    RL_LEASE_ENDED,
} rl_lease_state;

/* The caller's own commands, which the end of a hold must not overtake. */
typedef struct rl_commands {
    unsigned unanswered;
    rl_time doubt_at; /* when the fate of one last stayed unknown; 0 if never */
} rl_commands;

/* The watchdog's. */
typedef struct rl_renewal {
    rl_heap_node due;
    rl_time at;
    const rl_request *request; /* NULL unless one is under way */
    char *trouble;             /* the loss to report if it runs out: why the last one failed. May be NULL */
    bool alone;
} rl_renewal;

/* An extend may set the TTL to `cap` at any moment until it is answered, or until `until` if it never is. */
typedef struct rl_extension {
    rl_time cap, until;
    unsigned unanswered;
} rl_extension;

/* Until when it may be passed to a waiter of this client, and how often. Only kinds/lock/passing.c writes it. */
typedef struct rl_run {
    rl_time ends;
    unsigned passes_left;
} rl_run;

typedef struct rl_lease {
    unsigned refs;
    rl_lease_state state;
    rl_handle *handle;
    uint64_t serial;
    uint32_t count, returned; /* permits taken, and given back by id through this client */
    int64_t token;
    int64_t period_ms;      /* when the period that it was granted for began; 0 if it has none */
    int64_t block_until_ms; /* while a copy of the acquire is unanswered: its deadline */
    const char *loss;
    rl_list in_client, holds;

    rl_time ttl, max_hold;
    bool renew;
    bool queued;          /* it waited in Redis, so others probably do */
    bool claimed;         /* a caller has had it */
    bool awaits_reentry;  /* its scope has restarted, and has not asked for it again */
    rl_time backed_until; /* by what Redis has confirmed */
    rl_time goal;         /* when it should end if it is not renewed */
    rl_time limit;        /* when max_hold ends it */

    rl_renewal renewal;
    rl_extension extension;
    rl_run run;
    rl_commands commands;  /* those that it guards */
    rl_takeover *takeover; /* NULL without that option */

    /* One for permits, none for a lock. Their id is kept, since a forked child may still read it. */
    struct rl_permit_id {
        rl_map_entry entry;
        char bytes[RL_PERMIT_ID_SIZE];
    } permit_id[]; /* followed by a bit for each that was given back */
} rl_lease;

/* The place in a queue that an acquire asks for. */
typedef enum rl_place { RL_PLACE_NONE, RL_PLACE_JOIN, RL_PLACE_KEEP } rl_place;

rl_lease *rl_lease_new(rl_handle *handle, const rl_options *options, uint32_t count);
rl_lease *rl_lease_ref(rl_lease *lease);
void rl_lease_unref(rl_lease *lease);
/* Permits with a fixed lease are meant to be released elsewhere, by id. */
bool rl_lease_outlives_owner(const rl_lease *lease);
rl_slice rl_lease_id(const rl_lease *lease, rl_id *space);
/* Its id in a queue, which is text that begins with its client's uuid. A lock's is its own id. */
rl_slice rl_lease_queue_id(const rl_lease *lease, rl_id *space);
/* For a script about this lease. */
rl_inputs rl_lease_inputs(const rl_lease *lease, rl_id *space);

/* Until when a TTL is safe that was set no earlier than `from`. */
rl_time rl_lease_safe_until(const rl_lease *lease, rl_time from, rl_time ttl);
/* `ttl` may be less than the lease's own, which the watchdog then makes up. */
void rl_lease_begin(rl_lease *lease, rl_time from, rl_time ttl);
void rl_lease_confirm(rl_lease *lease, rl_time sent_at, rl_time ttl);
/* For its next holder, whose max_hold begins now. */
void rl_lease_restart_limit(rl_lease *lease, rl_time max_hold);
/* Remembers why a renewal failed. */
void rl_lease_note_trouble(rl_lease *lease, const rl_error *error);
/* Lowers the validity ahead of a request that sets the TTL exactly. */
void rl_lease_expect_ttl(rl_lease *lease, rl_time ttl);

static inline rl_time rl_lease_valid_until(const rl_lease *lease) {
    return rl_min(lease->backed_until, lease->limit);
}

static inline bool rl_lease_valid(const rl_lease *lease) {
    return lease->state == RL_LEASE_HELD && rl_now() < rl_lease_valid_until(lease);
}

/* Loses it if it has run out. True if it is still valid. */
bool rl_lease_notice_loss(rl_lease *lease);
void rl_lease_lose(rl_lease *lease, const char *reason);
/* Stops caring for it, and sends nothing. */
void rl_lease_end(rl_lease *lease);
void rl_lease_abandon(rl_lease *lease, const char *reason);
