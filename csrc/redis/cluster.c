#include "redis/cluster.h"

#include "redis/address.h"
#include "redis/replicas.h"

#include <stdlib.h>

bool rl_cluster_parse_range(const redisReply *entry, const rl_endpoint *origin, rl_slot_range *range) {
    const redisReply *primary = rl_reply_at(entry, 2);
    rl_slice host = rl_reply_text(rl_reply_at(primary, 0));
    int64_t first, last, port;
    if (!rl_reply_number(rl_reply_at(entry, 0), &first) || !rl_reply_number(rl_reply_at(entry, 1), &last) ||
        !rl_reply_number(rl_reply_at(primary, 1), &port) || first < 0 || first > last || last >= RL_SLOTS)
        return false;
    range->first = (int)first;
    range->last = (int)last;
    return rl_endpoint_set(&range->primary, host.size ? host : rl_text(origin->host), port);
}

/* Replicas are only remembered, as nodes to ask once every primary that we know is gone. */
static void remember_replicas(rl_router *router, const redisReply *entry) {
    for (size_t at = 3; at < rl_reply_count(entry); at++) {
        const redisReply *replica = entry->element[at];
        rl_endpoint endpoint;
        int64_t port;
        if (rl_reply_number(rl_reply_at(replica, 1), &port) &&
            rl_endpoint_set(&endpoint, rl_reply_text(rl_reply_at(replica, 0)), port))
            rl_router_node(router, &endpoint);
    }
}

static bool adopt_map(rl_node *origin, const redisReply *reply, rl_error *error) {
    rl_router *router = origin->router;
    if (rl_reply_count(reply) == 0)
        return rl_fail_passing(error, RL_UNAVAILABLE, "the cluster has no slots assigned");
    if (!router->slots && !(router->slots = calloc(RL_SLOTS, sizeof(rl_node *))))
        return rl_fail_memory(error);
    for (size_t at = 0; at < reply->elements; at++) {
        rl_slot_range range;
        if (!rl_cluster_parse_range(reply->element[at], &origin->endpoint, &range))
            continue;
        rl_node *node = rl_router_node(router, &range.primary);
        for (int slot = range.first; slot <= range.last; slot++)
            router->slots[slot] = node;
        remember_replicas(router, reply->element[at]);
        if (node)
            rl_replicas_announce(node, (int)rl_reply_count(reply->element[at]) - 3);
    }
    RL_EACH(at, &router->nodes)
        RL_CONTAINER(at, rl_node, in_router)->serves = false;
    for (size_t slot = 0; slot < RL_SLOTS; slot++)
        if (router->slots[slot])
            router->slots[slot]->serves = true;
    return true;
}

/* A primary's map speaks for every primary but itself. */
static void affirm_primaries(const rl_node *origin, rl_time asked_at) {
    RL_EACH(at, &origin->router->nodes) {
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (!node->serves || (origin->serves && node != origin))
            rl_replicas_affirm(node, node->serves ? asked_at : 0);
    }
}

static void on_slots(void *owner, rl_request *request) {
    rl_node *node = owner;
    rl_error error = request->error;
    if (strstr(error.message, "cluster support disabled"))
        error.code = RL_CONFIG;
    if (request->reply && !adopt_map(node, request->reply, &error))
        rl_node_blame(node, &error);
    rl_time asked_at = request->sent_at;
    rl_request_drop(&node->inquiry);
    if (error.code) {
        rl_router_inquiry_failed(node, &error);
        return;
    }
    rl_router_learned(node->router);
    affirm_primaries(node, asked_at);
}

/* Asks the next node in turn, so that a dead one costs one interval. With `besides`, it must be another primary. False
 * if there is nobody to ask, even later. */
static bool ask_next(rl_router *router, const rl_node *besides) {
    rl_list *start = router->last_asked ? &router->last_asked->in_router : router->nodes.prev, *at = start;
    bool anybody = false;
    do {
        at = at->next == &router->nodes ? router->nodes.next : at->next;
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (besides && (node == besides || !node->serves))
            continue;
        anybody = true;
        if (node->inquiry)
            continue;
        router->last_asked = node;
        rl_router_inquire(node, (const char *[]){"CLUSTER", "SLOTS", NULL}, on_slots);
        break;
    } while (at != start);
    return anybody;
}

static void ask(rl_router *router) {
    ask_next(router, NULL);
}

static void ask_primacy(rl_node *node, bool in_vain) {
    if (!ask_next(node->router, node))
        rl_address_ask_primacy(node, in_vain);
}

const rl_discovery rl_cluster_discovery = {.ask = ask, .ask_primacy = ask_primacy, .witness = "no other primary said"};
