/* A client's view of its servers: which node takes a slot, and the requests that wait for one. */
#pragma once

#include "net/tls_files.h"
#include "protocol/slot.h"
#include "redis/node.h"
#include "redis/subscriber.h"

/* How the primaries of one topology are found. */
typedef struct rl_discovery {
    /* Who they are. NULL where the user has said. */
    void (*ask)(rl_router *router);
    /* Whether this is still one, which rl_replicas_affirm answers. `in_vain` says that the last question got no yes. */
    void (*ask_primacy)(rl_node *node, bool in_vain);
    const char *witness; /* for the message when there is no yes */
    /* These may be NULL. */
    void (*found_sentinel)(rl_node *sentinel, const rl_addresses *addresses);
    void (*stop)(rl_router *router);
} rl_discovery;

struct rl_router {
    const rl_config *config;
    rl_loop *loop;
    rl_tls_files tls;
    rl_list nodes;
    rl_node *primary; /* without a cluster */
    rl_node **slots;  /* on a cluster, once known */
    rl_list waiting;  /* requests with no link yet */
    rl_subscriber subscriber;
    rl_task resumption;
    bool open;

    rl_timer discovery;
    bool stale;       /* discovery goes on while this is set and someone needs an answer */
    rl_time asked_at; /* when it last asked */
    rl_node *last_asked;
    int64_t epoch;    /* of the sentinels' configuration that named the primary */
    rl_error trouble; /* why discovery has no answer */
    rl_list sentinel_listeners;
    rl_outage outage;

    uint64_t reconnects;
    uint64_t degraded; /* requests that went on with fewer replicas */
    rl_time answered_at;

    /* What the owner wants to hear. Each may be NULL. */
    /* A server has closed a link, so it may be restarting. */
    void (*dropped)(rl_router *router);
    /* A different server has become the primary, or it has restarted. */
    void (*switched)(rl_router *router);
    /* A lane has a link, for the first time or again. */
    void (*connected)(rl_router *router, bool again);
    /* A connection could not be made. */
    void (*lane_failed)(rl_lane *lane);
    /* A link has come or gone. */
    void (*changed)(rl_router *router);
};

/* No I/O. Undone by rl_router_close, after which it may be opened again. */
bool rl_router_open(rl_router *router, rl_error *error);
/* Fails every request as closed. */
void rl_router_close(rl_router *router);
/* Moves all work to new connections, once the replies on the old ones are in. */
void rl_router_start_afresh(rl_router *router);

/* NULL while the topology is unknown. */
rl_node *rl_router_route(rl_router *router, int slot);
/* True if replicas must confirm what is written to this slot, as far as is known. */
bool rl_router_confirms(rl_router *router, int slot);
/* How many replicas the primaries did without, when each last had something confirmed. */
int rl_router_missing_replicas(const rl_router *router);
/* NULL without memory. */
rl_node *rl_router_add_node(rl_router *router, const rl_endpoint *endpoint, bool sentinel);
/* Finds or adds the data node that a server has named; NULL without memory. */
rl_node *rl_router_node(rl_router *router, const rl_endpoint *announced);
rl_loop *rl_router_loop(const rl_router *router, rl_lane_id lane);
/* Why there is no route. */
void rl_router_explain(rl_router *router, rl_error *error);

/* Something has changed that may let waiting requests and subscriptions proceed. */
void rl_router_resume(rl_router *router);
/* Something suggests that the topology has changed. */
void rl_router_doubt(rl_router *router);
/* Sends a command of discovery, whose words end with NULL, as the node's one inquiry. */
void rl_router_inquire(rl_node *node, const char *const *words, void (*done)(void *node, struct rl_request *request));
/* Discovery has an answer. Drops the links to nodes that no longer serve. */
void rl_router_learned(rl_router *router);
/* A node could not answer discovery. Once none can, waiting requests fail. */
void rl_router_inquiry_failed(rl_node *node, const rl_error *error);

void rl_router_lane_failed(rl_lane *lane);
void rl_router_lane_lost(rl_lane *lane);

static inline bool rl_router_sharded(const rl_router *router) {
    return router->config->topology == RL_CLUSTER;
}
