#include "redis/node.h"

#include "protocol/verdict.h"
#include "redis/batch.h"
#include "redis/greeting.h"
#include "redis/replicas.h"

#include <stdlib.h>

#define FIRST_PAUSE (5 * RL_MS)
#define LONGEST_PAUSE (250 * RL_MS)
#define CLOCK_FRESH_FOR (30 * RL_SECOND)
#define CLOCK_DRIFT_DIVISOR 5000 /* 200 parts per million */

void rl_node_blame(const rl_node *node, rl_error *error) {
    bool passing = error->passing;
    rl_fail(error, error->code, "%s %s: %s", node->sentinel ? "sentinel" : "redis",
            rl_endpoint_label(&node->endpoint).text, error->message);
    error->passing = passing;
}

void rl_node_set_clock(rl_node *node, rl_time redis_time) {
    node->clock_asked_at = node->clock_read_at = rl_now();
    node->clock_offset = redis_time - node->clock_read_at;
}

static void on_time(void *owner, rl_answer *answer) {
    rl_time time;
    if (rl_greeting_parse_time(answer->reply, &time))
        rl_node_set_clock(owner, time);
}

void rl_node_refresh_clock(rl_node *node, rl_link *link) {
    if (rl_now() - node->clock_asked_at < CLOCK_FRESH_FOR)
        return;
    node->clock_asked_at = rl_now();
    rl_buffer *output = rl_link_expect(link, on_time, node);
    if (output)
        RL_RESP_COMMAND(output, rl_text("TIME"));
}

int64_t rl_node_clock_ms(const rl_node *node, rl_time local) {
    rl_time drift = (local - node->clock_read_at) / CLOCK_DRIFT_DIVISOR;
    return rl_max(1, rl_min((local + node->clock_offset - drift) / RL_MS, RL_MAX_CLOCK_MS));
}

static void on_pause_over(rl_timer *timer) {
    rl_router_resume(RL_CONTAINER(timer, rl_lane, pause)->node->router);
}

void rl_lane_pause(rl_lane *lane) {
    rl_timer_set(&lane->pause, rl_now() + LONGEST_PAUSE, on_pause_over);
}

static void note_failure(rl_lane *lane, const rl_error *error) {
    rl_node *node = lane->node;
    lane->trouble = *error;
    rl_node_blame(node, &lane->trouble);
    node->lookup_due = true;
    rl_timer_set(&lane->pause, rl_now() + rl_backoff(FIRST_PAUSE, lane->failures++, LONGEST_PAUSE), on_pause_over);
    rl_router_lane_failed(lane);
}

static void explain_silence(const rl_link *link, rl_error *error) {
    if (link->stream.state == RL_STREAM_SECURING && !link->lane->node->reached)
        rl_fail(error, RL_TLS, "no answer to the TLS handshake; if this is a plain port, use redis://");
    else if (link->stream.state == RL_STREAM_CONNECTING)
        rl_fail_passing(error, RL_UNAVAILABLE, "connecting timed out");
    else
        rl_fail_passing(error, RL_UNAVAILABLE, "no answer in time");
}

static void on_expiry(rl_timer *timer) {
    rl_link *link = RL_CONTAINER(timer, rl_link, expiry);
    rl_error error;
    explain_silence(link, &error);
    rl_link_close(link, &error);
}

void rl_node_pass_over(const rl_link *link) {
    rl_node *node = link->lane->node;
    size_t position = rl_addresses_find(&node->addresses, &link->address);
    if (position < node->addresses.count)
        node->next_address = position + 1;
}

static void on_closed(rl_link *link) {
    rl_lane *lane = link->lane;
    rl_node *node = lane->node;
    rl_list_remove(&link->in_lane);
    if (lane->ready == link) {
        lane->ready = NULL;
        node->lookup_due = true;
        /* A server that drops every connection just after its greeting is not called in a tight loop. */
        if (rl_now() - link->started_at < LONGEST_PAUSE)
            rl_timer_set(&lane->pause, rl_now() + FIRST_PAUSE, on_pause_over);
        rl_router_lane_lost(lane);
        if (link->broke && node->serves && node->router->dropped)
            node->router->dropped(node->router);
    } else if (!link->retired) {
        rl_error error = link->failure;
        rl_greeting_explain(link, &error);
        rl_node_pass_over(link);
        note_failure(lane, &error);
    }
}

static void on_emptied(rl_link *link) {
    rl_replicas_abandon(link);
    rl_batches_end(link);
    rl_requests_unload(&link->unloading);
}

static void discard(rl_link *link, const rl_error *why) {
    link->retired = true;
    rl_link_close(link, why);
}

/* Closes the attempts to connect, but for the oldest `spared`. */
static void drop_attempts(rl_lane *lane, size_t spared) {
    rl_error why;
    rl_fail_passing(&why, RL_UNAVAILABLE, "the connection was replaced");
    size_t seen = 0;
    RL_EACH(at, &lane->links) {
        rl_link *link = RL_CONTAINER(at, rl_link, in_lane);
        if (!link->greeted && seen++ >= spared)
            discard(link, &why);
    }
}

static rl_link *newest_attempt(const rl_lane *lane) {
    rl_link *link = rl_list_empty(&lane->links) ? NULL : RL_CONTAINER(lane->links.prev, rl_link, in_lane);
    return link && !link->greeted ? link : NULL;
}

/* The same addresses in another order change nothing, or a name server that rotates them could undo each move. */
void rl_node_set_addresses(rl_node *node, const rl_addresses *addresses) {
    if (rl_addresses_same(&node->addresses, addresses))
        return;
    node->addresses = *addresses;
    for (size_t id = 0; id < RL_LANE_COUNT; id++) {
        rl_link *link = node->lanes[id].ready;
        if (link && rl_addresses_find(addresses, &link->address) == addresses->count)
            rl_lane_retire(link);
    }
    rl_router_resume(node->router);
}

static void on_looked_up(void *owner, const rl_addresses *found, const rl_error *error) {
    rl_node *node = owner;
    node->lookup = NULL;
    if (found->count)
        (node->sentinel ? node->router->config->discovery->found_sentinel : rl_node_set_addresses)(node, found);
    for (size_t id = 0; id < RL_LANE_COUNT && node->addresses.count == 0; id++)
        note_failure(&node->lanes[id], error);
}

/* The last known addresses serve while a lookup runs, so that a slow resolver delays only the first connection. */
static bool have_address(rl_lane *lane) {
    rl_node *node = lane->node;
    rl_error error;
    if (node->lookup_due && !node->lookup && !rl_lookup_literal(&node->endpoint, &node->addresses)) {
        node->lookup = rl_lookup_start(&node->endpoint, on_looked_up, node, &error);
        if (!node->lookup && node->addresses.count == 0) {
            note_failure(lane, &error);
            return false;
        }
    }
    node->lookup_due = false;
    return node->addresses.count > 0;
}

static bool have_tls_files(rl_lane *lane) {
    rl_router *router = lane->node->router;
    if (!router->config->tls || rl_tls_files_ready(&router->tls, &router->config->tls_options))
        return true;
    if (!router->tls.reading)
        note_failure(lane, &router->tls.trouble);
    return false;
}

static bool open_stream(rl_link *link, rl_error *error) {
    rl_node *node = link->lane->node;
    rl_router *router = node->router;
    rl_tls *tls = NULL;
    if (router->config->tls) {
        const char *name = router->config->tls_options.server_name;
        if (!(tls = rl_tls_new(router->tls.context, name[0] ? name : node->endpoint.host, error)))
            return false;
    }
    rl_loop *loop = node->sentinel ? rl_thread_loop() : rl_router_loop(router, link->lane->id);
    return rl_stream_connect(&link->stream, loop, &link->address, tls, error);
}

static void connect_lane(rl_lane *lane) {
    rl_node *node = lane->node;
    rl_error error;
    if (!have_address(lane) || !have_tls_files(lane))
        return;
    rl_link *link = rl_link_new();
    if (!link) {
        rl_fail_memory(&error);
        note_failure(lane, &error);
        return;
    }
    link->lane = lane;
    link->closed = on_closed;
    link->emptied = on_emptied;
    link->address = node->addresses.items[node->next_address % node->addresses.count];
    link->started_at = rl_now();
    rl_list_push(&lane->links, &link->in_lane);
    rl_timer_set(&link->expiry, link->started_at + node->router->config->io_timeout, on_expiry);
    if (!open_stream(link, &error) || !rl_greeting_send(link, &error))
        rl_link_close(link, &error);
}

rl_link *rl_lane_link(rl_lane *lane) {
    if (!lane->ready && !newest_attempt(lane) && !rl_timer_armed(&lane->pause))
        connect_lane(lane);
    return lane->ready;
}

void rl_lane_hurry(rl_lane *lane, rl_time patience) {
    rl_link *attempt = newest_attempt(lane);
    if (lane->ready || (attempt && rl_now() - attempt->started_at < patience / 2))
        return;
    if (attempt) {
        rl_node_pass_over(attempt);
        lane->node->lookup_due = true;
    }
    drop_attempts(lane, 1);
    connect_lane(lane);
}

/* Where the server hides its id, any connection that replaces another may have found it restarted. */
static bool finds_another_server(const rl_link *link) {
    const rl_node *node = link->lane->node;
    return link->run_id[0] ? node->reached && strcmp(link->run_id, node->run_id) != 0 : link->lane->was_ready;
}

static void put_to_work(rl_link *link) {
    rl_lane *lane = link->lane;
    rl_router *router = lane->node->router;
    bool again = lane->was_ready;
    lane->was_ready = true;
    lane->ready = link;
    router->reconnects += again;
    if (router->connected)
        router->connected(router, again);
    rl_router_resume(router);
}

void rl_lane_admit(rl_link *link) {
    rl_lane *lane = link->lane;
    rl_node *node = lane->node;
    bool switched = finds_another_server(link);
    link->greeted = true;
    rl_timer_stop(&link->expiry);
    rl_timer_stop(&lane->pause);
    drop_attempts(lane, 0);
    node->next_address = rl_addresses_find(&node->addresses, &link->address);
    node->reached = true;
    memcpy(node->run_id, link->run_id, sizeof node->run_id);
    lane->failures = lane->replicas_met = lane->hang_ups = lane->hang_ups_after_ping = 0;
    lane->trouble.code = RL_OK;
    if (lane->reached) {
        rl_error why;
        rl_fail_passing(&why, RL_UNAVAILABLE, "the connection has served its purpose");
        lane->reached(link);
        discard(link, &why);
    } else {
        put_to_work(link);
    }
    if (switched && node->serves && node->router->switched)
        node->router->switched(node->router);
}

void rl_lane_retire(rl_link *link) {
    rl_lane *lane = link->lane;
    if (lane->ready != link || lane->id == RL_LANE_PRESENCE)
        return;
    if (link->count == 0 || lane->id == RL_LANE_MESSAGES) {
        on_expiry(&link->expiry);
        return;
    }
    link->retired = true;
    lane->ready = NULL;
    lane->node->lookup_due = true;
    rl_timer_set(&link->expiry, rl_now() + lane->node->router->config->io_timeout, on_expiry);
    rl_router_lane_lost(lane);
}

void rl_lane_explain(const rl_lane *lane, rl_error *error) {
    const rl_link *attempt = newest_attempt(lane);
    if (lane->trouble.code) {
        *error = lane->trouble;
        return;
    }
    if (attempt)
        explain_silence(attempt, error);
    else if (lane->node->router->tls.reading)
        rl_fail_passing(error, RL_UNAVAILABLE, "reading the TLS files timed out");
    else
        rl_fail_passing(error, RL_UNAVAILABLE, lane->node->lookup ? "the name lookup timed out" : "no answer in time");
    rl_node_blame(lane->node, error);
}

rl_node *rl_node_new(rl_router *router, const rl_endpoint *endpoint, bool sentinel) {
    rl_node *node = calloc(1, sizeof *node);
    if (!node)
        return NULL;
    node->router = router;
    node->endpoint = *endpoint;
    node->sentinel = sentinel;
    node->lookup_due = true;
    rl_node_set_clock(node, rl_clock_read(CLOCK_REALTIME));
    for (rl_lane_id id = 0; id < RL_LANE_COUNT; id++) {
        node->lanes[id].node = node;
        node->lanes[id].id = id;
        rl_list_init(&node->lanes[id].links);
    }
    return node;
}

bool rl_node_failing(const rl_node *node) {
    bool failed = false;
    for (size_t id = 0; id < RL_LANE_COUNT; id++) {
        if (node->lanes[id].ready)
            return false;
        failed |= node->lanes[id].trouble.code != RL_OK;
    }
    return failed;
}

void rl_node_retire_links(rl_node *node) {
    for (size_t id = 0; id < RL_LANE_COUNT; id++)
        if (node->lanes[id].ready)
            rl_lane_retire(node->lanes[id].ready);
}

void rl_node_start_afresh(rl_node *node) {
    node->hopeless = false;
    for (size_t id = 0; id < RL_LANE_COUNT; id++) {
        rl_lane *lane = &node->lanes[id];
        drop_attempts(lane, 0);
        rl_timer_stop(&lane->pause);
        lane->failures = 0;
        lane->trouble.code = RL_OK;
    }
    rl_node_retire_links(node);
}

void rl_node_disconnect(rl_node *node, const rl_error *why) {
    for (size_t id = 0; id < RL_LANE_COUNT; id++) {
        rl_lane *lane = &node->lanes[id];
        while (!rl_list_empty(&lane->links))
            discard(RL_CONTAINER(lane->links.next, rl_link, in_lane), why);
    }
}

void rl_node_free(rl_node *node) {
    for (size_t id = 0; id < RL_LANE_COUNT; id++)
        rl_timer_stop(&node->lanes[id].pause);
    if (node->lookup)
        rl_lookup_abandon(node->lookup);
    rl_timer_stop(&node->primacy.pause);
    if (node->primacy.lookup)
        rl_lookup_abandon(node->primacy.lookup);
    free(node);
}
