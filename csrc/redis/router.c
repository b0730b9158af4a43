#include "redis/router.h"

#include "redis/replicas.h"

#include <stdlib.h>

#define DISCOVERY_INTERVAL (50 * RL_MS)

rl_node *rl_router_add_node(rl_router *router, const rl_endpoint *endpoint, bool sentinel) {
    rl_node *node = rl_node_new(router, endpoint, sentinel);
    if (node)
        rl_list_push(&router->nodes, &node->in_router);
    return node;
}

rl_node *rl_router_node(rl_router *router, const rl_endpoint *announced) {
    rl_endpoint endpoint = rl_config_reachable(router->config, announced);
    RL_EACH(at, &router->nodes) {
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        if (!node->sentinel && rl_endpoint_equal(&node->endpoint, &endpoint))
            return node;
    }
    rl_node *node = rl_router_add_node(router, &endpoint, false);
    if (node)
        node->announced = rl_endpoint_equal(&endpoint, announced);
    return node;
}

static void on_tls_files_read(rl_tls_files *files) {
    rl_router_resume(RL_CONTAINER(files, rl_router, tls));
}

bool rl_router_open(rl_router *router, rl_error *error) {
    const rl_config *config = router->config;
    if (router->open)
        return true;
    rl_list_init(&router->nodes);
    rl_list_init(&router->waiting);
    rl_list_init(&router->sentinel_listeners);
    rl_subscriber_init(&router->subscriber);
    router->tls.was_read = on_tls_files_read;
    router->open = true;
    router->stale = false;
    router->epoch = 0;
    router->trouble.code = RL_OK;
    for (size_t at = 0; at < config->seed_count; at++) {
        rl_node *node = rl_router_add_node(router, &config->seeds[at], config->topology == RL_SENTINEL);
        if (!node) {
            rl_router_close(router);
            return rl_fail_memory(error);
        }
        if (config->topology == RL_STANDALONE) {
            router->primary = node;
            node->serves = true;
        }
    }
    return true;
}

static void fail_waiting(rl_router *router, const rl_lane *lane, const rl_error *error) {
    RL_EACH(at, &router->waiting) {
        rl_request *request = RL_CONTAINER(at, rl_request, queued);
        if (!router->open || request->awaited == lane)
            rl_request_fail(request, error);
    }
}

void rl_router_close(rl_router *router) {
    if (!router->open)
        return;
    router->open = false;
    rl_error closed;
    rl_fail(&closed, RL_CLOSED, "the client is closed");
    if (router->config->discovery->stop)
        router->config->discovery->stop(router);
    rl_request_drop(&router->outage.probe);
    router->outage.cause.code = RL_OK;
    RL_EACH(at, &router->nodes) {
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        rl_request_drop(&node->inquiry);
        rl_request_drop(&node->outage.probe);
        rl_request_drop(&node->survey.second_look);
        rl_node_disconnect(node, &closed);
    }
    fail_waiting(router, NULL, &closed);
    rl_subscriber_close(&router->subscriber);
    rl_timer_stop(&router->discovery);
    rl_task_cancel(&router->resumption);
    for (rl_list *at; (at = rl_list_pop(&router->nodes));)
        rl_node_free(RL_CONTAINER(at, rl_node, in_router));
    free(router->slots);
    rl_tls_files_close(&router->tls);
    router->slots = NULL;
    router->primary = router->last_asked = NULL;
}

void rl_router_start_afresh(rl_router *router) {
    router->trouble.code = RL_OK;
    RL_EACH(at, &router->nodes)
        rl_node_start_afresh(RL_CONTAINER(at, rl_node, in_router));
    rl_router_resume(router);
}

rl_loop *rl_router_loop(const rl_router *router, rl_lane_id lane) {
    return lane >= RL_LANE_UPKEEP ? rl_thread_loop() : router->loop;
}

static bool needs_answer(rl_router *router) {
    RL_EACH(at, &router->waiting)
        if (!RL_CONTAINER(at, rl_request, queued)->pinned)
            return true;
    return rl_subscriber_incomplete(&router->subscriber);
}

static void discover(rl_timer *timer) {
    rl_router *router = RL_CONTAINER(timer, rl_router, discovery);
    if (!router->stale)
        return;
    router->asked_at = rl_now();
    router->config->discovery->ask(router);
    if (needs_answer(router))
        rl_timer_set(timer, router->asked_at + DISCOVERY_INTERVAL, discover);
}

void rl_router_doubt(rl_router *router) {
    if (!router->open || !router->config->discovery->ask)
        return;
    router->stale = true;
    if (!rl_timer_armed(&router->discovery))
        rl_timer_set(&router->discovery, router->asked_at + DISCOVERY_INTERVAL, discover);
}

rl_node *rl_router_route(rl_router *router, int slot) {
    rl_node *node = router->slots ? router->slots[slot == RL_ANY_SLOT ? 0 : slot] : router->primary;
    if (!node)
        rl_router_doubt(router);
    return node;
}

bool rl_router_confirms(rl_router *router, int slot) {
    const rl_node *node = rl_router_route(router, slot);
    return node ? rl_replicas_awaited(node) : router->config->replicas != 0;
}

int rl_router_missing_replicas(const rl_router *router) {
    int missing = 0;
    if (router->open)
        RL_EACH(at, &router->nodes) {
            const rl_node *node = RL_CONTAINER(at, rl_node, in_router);
            missing += node->serves && rl_replicas_awaited(node) ? node->replicas.missing : 0;
        }
    return missing;
}

static void resume(rl_task *task) {
    rl_router *router = RL_CONTAINER(task, rl_router, resumption);
    rl_list requests;
    rl_list_take(&requests, &router->waiting);
    for (rl_list *at; (at = rl_list_pop(&requests));)
        rl_request_resume(RL_CONTAINER(at, rl_request, queued));
    rl_subscriber_review(&router->subscriber);
    if (router->changed)
        router->changed(router);
}

void rl_router_resume(rl_router *router) {
    if (router->open)
        rl_task_post(&router->resumption, resume);
}

void rl_router_learned(rl_router *router) {
    router->stale = false;
    router->trouble.code = RL_OK;
    RL_EACH(at, &router->nodes) {
        rl_node *node = RL_CONTAINER(at, rl_node, in_router);
        node->hopeless = false;
        if (!node->sentinel && !node->serves)
            rl_node_retire_links(node);
    }
    rl_router_resume(router);
}

void rl_router_inquiry_failed(rl_node *node, const rl_error *error) {
    rl_router *router = node->router;
    node->hopeless = !error->passing;
    if (node->hopeless || !router->trouble.code || router->trouble.passing)
        router->trouble = *error;
    RL_EACH(at, &router->nodes) {
        const rl_node *other = RL_CONTAINER(at, rl_node, in_router);
        if (other->sentinel == node->sentinel && !other->hopeless)
            return;
    }
    fail_waiting(router, NULL, error);
}

void rl_router_lane_failed(rl_lane *lane) {
    rl_node *node = lane->node;
    if (!node->router->open)
        return;
    if (!lane->trouble.passing)
        fail_waiting(node->router, lane, &lane->trouble);
    if (node->serves)
        rl_router_doubt(node->router);
    if (node->router->lane_failed)
        node->router->lane_failed(lane);
}

void rl_router_lane_lost(rl_lane *lane) {
    rl_router *router = lane->node->router;
    if (lane->id == RL_LANE_MESSAGES)
        rl_subscriber_lost(&router->subscriber, lane->node);
    if (lane->node->serves)
        rl_router_doubt(router);
    rl_router_resume(router);
}

void rl_router_explain(rl_router *router, rl_error *error) {
    if (router->trouble.code)
        *error = router->trouble;
    else if (router->slots)
        rl_fail_passing(error, RL_UNAVAILABLE, "%s: no node serves the slot", rl_config_label(router->config).text);
    else
        rl_lane_explain(&RL_CONTAINER(router->nodes.next, rl_node, in_router)->lanes[RL_LANE_UPKEEP], error);
}

void rl_router_inquire(rl_node *node, const char *const *words, void (*done)(void *node, rl_request *request)) {
    rl_request *request = node->inquiry = rl_request_new(node->router, NULL);
    if (!request)
        return;
    while (*words)
        rl_request_word(request, rl_text(*words++));
    request->lane = RL_LANE_UPKEEP;
    request->pinned = node;
    request->repeatable = request->harmless = true;
    rl_request_submit(request, done, node);
}
