/* One server, and the links to it. Each kind of traffic has a lane of its own, so that none queues behind another. */
#pragma once

#include "protocol/config.h"
#include "redis/link.h"

typedef struct rl_router rl_router;
typedef struct rl_node rl_node;

typedef enum rl_lane_id {
    RL_LANE_CALLS,
    RL_LANE_REPLICATED, /* requests that WAIT may follow */
    RL_LANE_MESSAGES,
    /* The rest are on the background loop. */
    RL_LANE_UPKEEP,            /* renewals, heartbeats and discovery */
    RL_LANE_REPLICATED_UPKEEP, /* renewals that WAIT follows */
    RL_LANE_PRESENCE,          /* one subscription. Only its owner ends it */
    RL_LANE_CHECK,             /* a connection that only shows where the address leads */
    RL_LANE_COUNT,
} rl_lane_id;

typedef struct rl_lane {
    rl_node *node;
    rl_lane_id id;
    rl_link *ready;
    rl_list links; /* the ready one, those connecting and those retired, oldest first */
    rl_timer pause;
    unsigned failures;
    unsigned replicas_met, hang_ups, hang_ups_after_ping; /* in greetings, since one succeeded */
    bool was_ready;
    rl_error trouble;               /* why the last connection failed, until one succeeds */
    void (*reached)(rl_link *link); /* if set, it is shown each greeted link, which is then closed */
} rl_lane;

/* Kept by outage.c for a node, or for a router while nobody answers who could name one. */
typedef struct rl_outage {
    struct rl_request *probe;
    rl_error cause; /* set only while there is a probe, so it cannot go stale */
} rl_outage;

/* Kept by survey.c. */
typedef struct rl_survey {
    enum { RL_REPLICAS_BY_INFO, RL_REPLICAS_BY_ROLE, RL_REPLICAS_HIDDEN } source;
    int online, answering; /* replicas, and those of them that it has lately heard from */
    char policy[32];       /* empty unless it may evict */
    bool policy_hidden;
    struct rl_request *second_look;
    unsigned second_looks; /* that have been answered */
} rl_survey;

/* Kept by replicas.c, for replicas = "auto". */
typedef struct rl_replica_state {
    int announced; /* by the sentinels or the slot map */
    int expected;  /* so many confirmations need no further question */
    int missing;   /* from the last confirmation */
    rl_time missing_since, missed_at;
    int prompt; /* how many answered the last WAIT that ran out */
    rl_time fewer_until;
} rl_replica_state;

/* Whether it is still the primary. Kept by replicas.c and the discovery. */
typedef struct rl_primacy {
    rl_time asked_at, affirmed_at;
    rl_timer pause;
    rl_lookup *lookup;
} rl_primacy;

/* Kept by sentinel.c: what one sentinel has last said. */
typedef struct rl_testimony {
    rl_time asked_at;
    rl_endpoint described;
    bool in_doubt, failing_over; /* of that one */
    int replicas, sentinels;
    rl_node *names; /* the primary */
} rl_testimony;

struct rl_node {
    rl_router *router;
    rl_list in_router;
    rl_endpoint endpoint;
    bool sentinel;
    bool announced; /* its address is a server's word, not the user's */
    rl_lane lanes[RL_LANE_COUNT];

    rl_addresses addresses;
    size_t next_address;
    rl_lookup *lookup;
    bool lookup_due;
    bool reached; /* some greeting has succeeded */

    /* Redis's clock less ours. A lower bound: the reading was older than its arrival. */
    rl_time clock_offset, clock_read_at;
    rl_time clock_asked_at;

    rl_outage outage;
    char run_id[RL_RUN_ID_SIZE]; /* of its newest link */
    rl_survey survey;
    rl_replica_state replicas;
    rl_primacy primacy;

    /* For discovery. */
    struct rl_request *inquiry;
    int64_t epoch;
    rl_testimony testimony, next_testimony; /* that takes two questions */
    rl_time peers_asked_at;
    bool hopeless, serves, listened_to;
};

rl_node *rl_node_new(rl_router *router, const rl_endpoint *endpoint, bool sentinel);
void rl_node_free(rl_node *node);
void rl_node_disconnect(rl_node *node, const rl_error *why);
/* True if connecting has failed, and no link works. */
bool rl_node_failing(const rl_node *node);
/* New work goes to new connections, to an address looked up afresh. */
void rl_node_retire_links(rl_node *node);
/* The same, forgetting past failures and the attempts under way: the credentials have changed. */
void rl_node_start_afresh(rl_node *node);
/* The next connection goes to another address than this link's, if the name has one. */
void rl_node_pass_over(const rl_link *link);
/* Links to any other address are retired. */
void rl_node_set_addresses(rl_node *node, const rl_addresses *addresses);
/* Puts the server's address before the message. */
void rl_node_blame(const rl_node *node, rl_error *error);

void rl_node_set_clock(rl_node *node, rl_time redis_time);
/* Asks for the time on this link, unless the last reading is fresh. */
void rl_node_refresh_clock(rl_node *node, rl_link *link);
/* A moment by Redis's clock that is no later than `local`. */
int64_t rl_node_clock_ms(const rl_node *node, rl_time local);

/* The ready link; else NULL, and the router hears when there is one. */
rl_link *rl_lane_link(rl_lane *lane);
/* Tries one more connection beside a pending one, which may be lost in a network that has since healed. */
void rl_lane_hurry(rl_lane *lane, rl_time patience);
/* Takes a doubtful link out of use. It stays open for the replies that may yet come. */
void rl_lane_retire(rl_link *link);
/* Puts off the next connection. */
void rl_lane_pause(rl_lane *lane);
/* Why the lane has no link. */
void rl_lane_explain(const rl_lane *lane, rl_error *error);
/* For greeting.c. */
void rl_lane_admit(rl_link *link);
