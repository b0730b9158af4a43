#include "redis/sentinel.h"

#include "redis/replicas.h"

#include <stdlib.h>

#define UNKNOWN_EPOCH (-1)
/* A sentinel whose ping has gone unanswered for this long does not speak for the primary. */
#define OVERDUE_PING_MS 1000
#define SEEK_PEERS_EVERY RL_SECOND

typedef struct announcement {
    rl_list link;
    rl_listener listener;
    rl_router *router;
} announcement;

static void ask(rl_node *sentinel, const char *question, void (*done)(void *, rl_request *)) {
    rl_router_inquire(sentinel, (const char *[]){"SENTINEL", question, sentinel->router->config->master, NULL}, done);
}

static void follow(rl_router *router, rl_node *primary) {
    rl_node *previous = router->primary;
    router->primary = primary;
    primary->serves = true;
    if (!previous || previous == primary)
        return;
    for (size_t id = 0; id < RL_LANE_COUNT; id++)
        primary->lanes[id].trouble.code = RL_OK;
    /* The old primary may still take writes, and nothing that it answers from now on can be trusted. */
    rl_error why;
    rl_fail_passing(&why, RL_UNAVAILABLE, "it is no longer the primary");
    previous->serves = false;
    rl_node_disconnect(previous, &why);
    if (router->switched)
        router->switched(router);
}

static void give_up(rl_node *sentinel, const rl_request *request) {
    rl_error error = request->error;
    if (!error.code || strstr(error.message, "No such master")) {
        rl_fail(&error, RL_CONFIG, "it knows no master named \"%s\"", sentinel->router->config->master);
        rl_node_blame(sentinel, &error);
    }
    rl_request_drop(&sentinel->inquiry);
    rl_router_inquiry_failed(sentinel, &error);
}

/* At the same epoch one of two sentinels is wrong, and the primary that works is kept. Once it fails any epoch will do:
 * sentinels that were set up afresh count from zero again. */
static bool believable(const rl_node *sentinel, const rl_node *named) {
    const rl_router *router = sentinel->router;
    if (named == router->primary)
        return sentinel->epoch >= router->epoch || sentinel->epoch == UNKNOWN_EPOCH;
    return !router->primary || sentinel->epoch > router->epoch || sentinel->epoch == UNKNOWN_EPOCH ||
           rl_node_failing(router->primary);
}

static bool read_endpoint(const redisReply *host, const redisReply *port, rl_endpoint *endpoint) {
    int64_t number;
    return rl_reply_number(port, &number) && rl_endpoint_set(endpoint, rl_reply_text(host), number);
}

/* -1 if it is not there. */
static int count_in(const redisReply *description, const char *field) {
    int64_t count;
    return rl_reply_number(rl_reply_field(description, field), &count) ? (int)rl_max(0, rl_min(count, 1000000)) : -1;
}

static void note_description(rl_testimony *testimony, const rl_request *request) {
    const redisReply *reply = request->reply;
    rl_slice flags = rl_reply_text(rl_reply_field(reply, "flags"));
    *testimony = (rl_testimony){
        .asked_at = request->reply ? request->sent_at : rl_now(),
        .in_doubt =
            (flags.size && !rl_slice_is(flags, "master")) || count_in(reply, "last-ping-sent") > OVERDUE_PING_MS,
        .failing_over = rl_slice_contains(flags, "failover_in_progress"),
        .replicas = (int)rl_max(count_in(reply, "num-slaves"), 0),
        .sentinels = count_in(reply, "num-other-sentinels") + 1,
    };
    if (!read_endpoint(rl_reply_field(reply, "ip"), rl_reply_field(reply, "port"), &testimony->described))
        testimony->described.port = 0;
}

static bool has_spoken(const rl_node *node, rl_time since) {
    return node->sentinel && (node->testimony.asked_at >= since || rl_node_failing(node));
}

static bool affirms(const rl_node *node, rl_time since) {
    const rl_testimony *testimony = &node->testimony;
    return testimony->names == node->router->primary && !testimony->in_doubt && testimony->asked_at >= since;
}

/* One sentinel may be known by several addresses. */
static bool is_same(const rl_node *a, const rl_node *b) {
    return a->run_id[0] && b->run_id[0] ? strcmp(a->run_id, b->run_id) == 0
                                        : rl_addresses_same(&a->addresses, &b->addresses);
}

static int count_distinct(const rl_router *router, bool (*counts)(const rl_node *, rl_time), rl_time since) {
    int count = 0;
    RL_EACH(at, &router->nodes) {
        const rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        bool first = counts(node, since);
        for (const rl_list *earlier = router->nodes.next; first && earlier != at; earlier = earlier->next) {
            const rl_node *other = RL_CONTAINER(earlier, rl_node, in_router);
            first = !(counts(other, since) && is_same(node, other));
        }
        count += first;
    }
    return count;
}

/* How many there are by their own word, or else by the user's. */
static int count_sentinels(const rl_router *router) {
    int reported = 0;
    RL_EACH(at, &router->nodes)
        reported = (int)rl_max(reported, RL_CONTAINER(at, rl_node, in_router)->testimony.sentinels);
    return reported ? reported : count_distinct(router, has_spoken, 0);
}

static bool all_have_spoken(const rl_router *router, rl_time since) {
    RL_EACH(at, &router->nodes) {
        const rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (node->sentinel && !has_spoken(node, since))
            return false;
    }
    return count_distinct(router, has_spoken, since) >= count_sentinels(router);
}

/* Only the sentinel that leads a failover knows of it at first. So its word outweighs the others', and a majority is
 * not enough until the rest have had time to speak. */
static void count_votes(rl_router *router) {
    const rl_primacy *primacy = &router->primary->primacy;
    rl_time now = rl_now(), latest = 0, grace = rl_min(router->config->io_timeout / 4, RL_PRIMACY_LASTS);
    bool waited = rl_timer_armed(&primacy->pause) && now - primacy->asked_at >= grace;
    RL_EACH(at, &router->nodes) {
        const rl_testimony *testimony = &RL_CONTAINER(at, rl_node, in_router)->testimony;
        rl_time since = testimony->asked_at;
        if (testimony->failing_over && testimony->names == router->primary && now - since < RL_PRIMACY_LASTS) {
            rl_replicas_affirm(router->primary, 0);
            return;
        }
        if (since > latest && 2 * count_distinct(router, affirms, since) > count_sentinels(router) &&
            (waited || all_have_spoken(router, since)))
            latest = since;
    }
    if (latest)
        rl_replicas_affirm(router->primary, latest);
}

static void on_address(void *owner, rl_request *request) {
    rl_node *sentinel = owner;
    rl_router *router = sentinel->router;
    rl_endpoint endpoint;
    rl_testimony *testimony = &sentinel->testimony;
    if (!read_endpoint(rl_reply_at(request->reply, 0), rl_reply_at(request->reply, 1), &endpoint)) {
        give_up(sentinel, request);
        return;
    }
    rl_request_drop(&sentinel->inquiry);
    *testimony = sentinel->next_testimony;
    rl_node *primary = testimony->names = rl_router_node(router, &endpoint);
    /* Until a failover is over, its leader names the new primary and describes the old one. */
    if (testimony->described.port && !rl_endpoint_equal(&testimony->described, &endpoint))
        testimony->in_doubt = testimony->failing_over = false;
    if (primary && believable(sentinel, primary)) {
        router->epoch = rl_max(sentinel->epoch, 0);
        rl_replicas_announce(primary, testimony->replicas);
        follow(router, primary);
        rl_router_learned(router);
    }
    if (router->primary)
        count_votes(router);
}

/* The epoch is read first, so the address is at least as new. It lets us ignore a sentinel that missed a failover.
 * A user may lack the right to read it, and Redis Enterprise's discovery service has none. */
static void on_epoch(void *owner, rl_request *request) {
    rl_node *sentinel = owner;
    if (!request->ran) {
        give_up(sentinel, request);
        return;
    }
    if (!rl_reply_number(rl_reply_field(request->reply, "config-epoch"), &sentinel->epoch))
        sentinel->epoch = UNKNOWN_EPOCH;
    note_description(&sentinel->next_testimony, request);
    rl_request_drop(&sentinel->inquiry);
    ask(sentinel, "GET-MASTER-ADDR-BY-NAME", on_address);
}

/* A message is only a reason to ask. So is subscribing again, since one may have been missed. */
static void on_event(rl_listener *listener, const rl_slice *message) {
    if (message || rl_listener_state(listener) == RL_CHANNEL_LIVE)
        rl_router_doubt(RL_CONTAINER(listener, announcement, listener)->router);
}

static void listen_to(rl_node *sentinel) {
    /* The sentinel that leads a failover announces the promotion at once, and the switch only at the end. */
    static const char *const channels[] = {"+switch-master", "+promoted-slave"};
    sentinel->listened_to = true;
    for (size_t at = 0; at < RL_COUNT(channels); at++) {
        announcement *entry = calloc(1, sizeof *entry);
        if (!entry)
            return;
        entry->router = sentinel->router;
        rl_list_push(&entry->router->sentinel_listeners, &entry->link);
        rl_listener_start(&entry->listener, entry->router, rl_text(channels[at]), sentinel, on_event);
    }
}

static void ask_all(rl_router *router) {
    RL_EACH(at, &router->nodes) {
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (node->sentinel && !node->inquiry)
            ask(node, "MASTER", on_epoch);
        if (node->sentinel && !node->listened_to)
            listen_to(node);
    }
}

static bool is_known(const rl_router *router, const rl_endpoint *endpoint, rl_slice run_id) {
    RL_EACH(at, &router->nodes) {
        const rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (node->sentinel && (rl_endpoint_equal(&node->endpoint, endpoint) ||
                               (run_id.size && rl_slice_is(run_id, node->run_id) && !rl_node_failing(node))))
            return true;
    }
    return false;
}

static void on_peers(void *owner, rl_request *request) {
    rl_node *sentinel = owner;
    rl_router *router = sentinel->router;
    for (size_t at = 0; at < rl_reply_count(request->reply) && at < RL_MAX_SEEDS; at++) {
        const redisReply *peer = rl_reply_at(request->reply, at);
        rl_endpoint endpoint;
        if (!read_endpoint(rl_reply_field(peer, "ip"), rl_reply_field(peer, "port"), &endpoint))
            continue;
        endpoint = rl_config_reachable(router->config, &endpoint);
        if (!is_known(router, &endpoint, rl_reply_text(rl_reply_field(peer, "runid"))))
            rl_router_add_node(router, &endpoint, true);
    }
    rl_request_drop(&sentinel->inquiry);
    ask_all(router);
}

/* If those that are known are not all, or have not been enough, they are asked for their peers. */
static void ask_primacy(rl_node *primary, bool in_vain) {
    rl_router *router = primary->router;
    bool more_needed = in_vain || count_distinct(router, has_spoken, 0) < count_sentinels(router);
    if (!in_vain)
        primary->primacy.asked_at = rl_now();
    RL_EACH(at, &router->nodes) {
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (more_needed && node->testimony.sentinels > 1 && !node->inquiry &&
            (!node->peers_asked_at || rl_now() - node->peers_asked_at >= SEEK_PEERS_EVERY)) {
            node->peers_asked_at = rl_now();
            ask(node, "SENTINELS", on_peers);
        }
    }
    ask_all(router);
}

static void give_address(rl_node *sentinel, const rl_addresses *sorted, size_t rank) {
    rl_node_set_addresses(sentinel, &(rl_addresses){.items = {sorted->items[rank % sorted->count]}, .count = 1});
}

/* Each address of a name gets a node. Nodes are never removed, so when it loses addresses, some of them share one. */
static void spread(rl_node *sentinel, const rl_addresses *found) {
    rl_router *router = sentinel->router;
    rl_addresses sorted = *found;
    size_t rank = 0;
    rl_addresses_sort(&sorted);
    RL_EACH(at, &router->nodes) {
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (node->sentinel && rl_endpoint_equal(&node->endpoint, &sentinel->endpoint))
            give_address(node, &sorted, rank++);
    }
    if (rank >= sorted.count)
        return;
    for (rl_node *node; rank < sorted.count && (node = rl_router_add_node(router, &sentinel->endpoint, true));) {
        node->lookup_due = false;
        give_address(node, &sorted, rank++);
    }
    ask_all(router);
}

static void stop(rl_router *router) {
    for (rl_list *at; (at = rl_list_pop(&router->sentinel_listeners));) {
        announcement *entry = RL_CONTAINER(at, announcement, link);
        rl_listener_stop(&entry->listener);
        free(entry);
    }
}

const rl_discovery rl_sentinel_discovery = {.ask = ask_all,
                                            .ask_primacy = ask_primacy,
                                            .witness = "no majority of the sentinels said",
                                            .found_sentinel = spread,
                                            .stop = stop};
