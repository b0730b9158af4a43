#include "life/lifetime.h"

#include "client/registration.h"
#include "hold/release.h"
#include "hold/watchdog.h"
#include "redis/outage.h"
#include "wait/wait_queue.h"

#include <stdlib.h>

/* Those that outlast the close end with their requests, and so tell whether those were sent. Aborting one operation may
 * free others, so each is put back before it is touched. */
static void abort_ops(rl_client *client) {
    rl_list ops;
    rl_list_take(&ops, &client->ops);
    for (rl_list *at; (at = rl_list_pop(&ops));) {
        rl_op *op = RL_CONTAINER(at, rl_op, in_client);
        rl_list_push(&client->ops, at);
        if (!op->class->outlasts_close)
            rl_op_abort(op, "the client is closed");
    }
}

void rl_client_reset(rl_client *client, const char *reason) {
    rl_presences_close(client);
    rl_router_close(&client->router);
    while (!rl_list_empty(&client->leases))
        rl_lease_abandon(RL_CONTAINER(client->leases.next, rl_lease, in_client), reason);
    abort_ops(client);
    rl_wait_queues_close(client);
    rl_timer_stop(&client->watchdog);
    client->gathering = false;
    rl_registration_stop(client);
    rl_request_drop(&client->identity_request);
}

void rl_client_finish_close(rl_client *client) {
    client->state = RL_CLIENT_CLOSED;
    rl_timer_stop(&client->closing);
    for (rl_list *at; (at = rl_list_pop(&client->closers));)
        rl_op_finish(RL_CONTAINER(at, rl_op, in_wait));
    rl_client_reset(client, "the client was closed");
}

static bool may_rest(const rl_client *client) {
    if (!client->rests_left || rl_list_linked(&client->in_scope) || !client->router.open)
        return false;
    RL_EACH(at, &client->ops) {
        const rl_op *op = RL_CONTAINER(at, rl_op, in_client);
        if (!op->done || op->hold)
            return false;
    }
    return true;
}

static void tidy(rl_task *task) {
    rl_client *client = RL_CONTAINER(task, rl_client, tidying);
    bool settled = client->ops_before_close == 0 && rl_list_empty(&client->leases);
    bool done = client->refs == 0 || (settled && (client->state == RL_CLIENT_CLOSING || may_rest(client)));
    if (!done || rl_registration_remove(client))
        return;
    if (client->refs == 0) {
        rl_client_finish_close(client);
        rl_list_remove(&client->in_set);
        rl_list_remove(&client->in_scope);
        rl_task_cancel(task);
        for (rl_memory *memory; (memory = client->memories);) {
            client->memories = memory->next;
            memory->destroy(memory);
        }
        free(client);
    } else if (client->state == RL_CLIENT_CLOSING) {
        rl_client_finish_close(client);
    } else {
        rl_client_reset(client, "the client was idle");
        client->rests_left--;
    }
}

static void on_changed(rl_router *router) {
    rl_presences_review(RL_CONTAINER(router, rl_client, router));
}

static void on_connected(rl_router *router, bool again) {
    rl_client *client = RL_CONTAINER(router, rl_client, router);
    rl_registration_review(client, again);
    for (rl_memory *memory = client->memories; memory; memory = memory->next)
        memory->connected(memory, again);
}

static void check_holds(rl_router *router) {
    rl_watchdog_renew_all(RL_CONTAINER(router, rl_client, router));
}

static void on_switched(rl_router *router) {
    check_holds(router);
    on_connected(router, true);
}

rl_client *rl_client_new(rl_client_set *set, const rl_settings *settings) {
    rl_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->refs = 1;
    client->set = set;
    client->settings = *settings;
    client->router.config = &client->settings.config;
    client->router.loop = set->loop;
    client->router.switched = on_switched;
    client->router.dropped = check_holds;
    client->router.connected = on_connected;
    client->router.lane_failed = settings->config.fail_fast ? rl_outage_note : NULL;
    client->router.changed = on_changed;
    client->tidy = tidy;
    client->registration.begin = settings->label_size ? rl_registration_begin : NULL;
    rl_list_init(&client->ops);
    rl_list_init(&client->leases);
    rl_list_init(&client->wait_queues);
    rl_list_init(&client->presences);
    rl_list_init(&client->closers);
    rl_list_push(&set->clients, &client->in_set);
    return client;
}

static void on_closing_timeout(rl_timer *timer) {
    rl_client_finish_close(RL_CONTAINER(timer, rl_client, closing));
}

void rl_client_begin_close(rl_client *client, rl_time patience) {
    if (client->state != RL_CLIENT_OPEN)
        return;
    client->state = RL_CLIENT_CLOSING;
    rl_timer_set(&client->closing, rl_now() + patience, on_closing_timeout);
    abort_ops(client);
    rl_release_all(client);
    rl_client_check_closing(client);
}

rl_op *rl_client_close_start(rl_client *client) {
    static const rl_op_class class = {.outlasts_close = true, .only_watches = true};
    rl_client_begin_close(client, client->settings.config.io_timeout);
    rl_op *op = rl_op_new(&class, sizeof *op, client);
    if (op && client->state == RL_CLIENT_CLOSED)
        rl_op_finish(op);
    else if (op)
        rl_list_push(&client->closers, &op->in_wait);
    return op;
}
