#include "client/op.h"

#include "client/handle.h"

#include <stdlib.h>

static bool delays_close(const rl_op *op) {
    return op->class->outlasts_close && !op->class->only_watches && !op->done;
}

void *rl_op_new(const rl_op_class *class, size_t size, rl_client *client) {
    rl_op *op = rl_allocate(size);
    if (!op)
        return NULL;
    op->class = class;
    op->client = rl_client_ref(client);
    rl_list_push(&client->ops, &op->in_client);
    client->op_count++;
    client->ops_before_close += delays_close(op);
    return op;
}

void *rl_op_new_on(const rl_op_class *class, size_t size, rl_handle *handle) {
    rl_op *op = rl_op_new(class, size, rl_handle_client(handle));
    if (op)
        op->handle = rl_handle_ref(handle);
    return op;
}

rl_op *rl_op_settled(rl_client *client, const rl_error *error) {
    static const rl_op_class class = {0};
    rl_op *op = rl_op_new(&class, sizeof *op, client);
    if (op && error)
        op->error = *error;
    if (op)
        op->done = true;
    return op;
}

bool rl_op_admit(rl_op *op) {
    rl_client *client = op->client;
    op->admitted = rl_client_prepare(client, &op->error) &&
                   (op->unlimited || client->pending < client->settings.max_pending ||
                    rl_fail(&op->error, RL_OVERLOADED, "%zu calls to %s are pending, which is max_pending",
                            client->pending, rl_config_label(&client->settings.config).text));
    if (op->admitted)
        client->pending++;
    else
        rl_op_finish(op);
    return !op->done;
}

static void notify(rl_task *task) {
    rl_op *op = RL_CONTAINER(task, rl_op, notification);
    op->notify(op->observer, op);
}

void rl_op_observe(rl_op *op, void (*callback)(void *, rl_op *), void *observer) {
    op->notify = callback;
    op->observer = observer;
    if (op->done)
        rl_task_post(&op->notification, notify);
}

static void stop(rl_op *op) {
    op->client->ops_before_close -= delays_close(op);
    op->done = true;
    op->client->pending -= op->admitted;
    op->admitted = false;
    rl_timer_stop(&op->timer);
    rl_list_remove(&op->in_wait);
    if (op->class->stop)
        op->class->stop(op);
    rl_request_drop(&op->request);
    rl_op_free(&op->step);
    rl_client_check_closing(op->client);
}

void rl_op_finish(rl_op *op) {
    stop(op);
    if (op->notify)
        rl_task_post(&op->notification, notify);
}

void rl_op_fail(rl_op *op, const rl_error *error) {
    op->error = *error;
    rl_op_finish(op);
}

static void fail_for_memory(rl_op *op) {
    rl_fail_memory(&op->error);
    rl_op_finish(op);
}

void rl_op_send(rl_op *op, rl_request *request, void (*answered)(void *, rl_request *)) {
    RL_ASSERT(!op->done);
    rl_request_drop(&op->request);
    (op->request = request) ? rl_request_submit(request, answered, op) : fail_for_memory(op);
}

void rl_op_follow(rl_op *op, rl_op *step, void (*done)(void *, rl_op *)) {
    RL_ASSERT(!op->done);
    rl_op_free(&op->step);
    (op->step = step) ? rl_op_observe(step, done, op) : fail_for_memory(op);
}

void rl_op_finish_with(void *owner, rl_request *request) {
    rl_op *op = owner;
    op->error = request->error;
    op->reply = request->reply;
    request->reply = NULL;
    rl_op_finish(op);
}

void rl_op_finish_as(void *observer, rl_op *step) {
    rl_op *op = observer;
    if (step->error.code)
        op->error = step->error;
    op->reply = step->reply;
    op->hold = step->hold;
    step->reply = NULL;
    step->hold = NULL;
    rl_op_finish(op);
}

/* True if it goes on. A request that ran is waiting for its replicas. */
static bool abandon(rl_op *op) {
    bool sent = op->request && (op->request->unanswered || op->request->ran);
    op->abandoned = true;
    return !op->done && (op->when_abandoned == RL_GOES_ON || (op->when_abandoned == RL_GOES_ON_IF_SENT && sent));
}

static void free_when_done(void *observer, rl_op *op) {
    (void)observer;
    rl_op_free(&op);
}

void rl_op_send_unobserved(rl_client *client, rl_request *request) {
    static const rl_op_class class = {.outlasts_close = true};
    rl_op *op = rl_op_new(&class, sizeof *op, client);
    if (!op) {
        rl_request_drop(&request);
        return;
    }
    rl_op_observe(op, free_when_done, NULL);
    rl_op_send(op, request, rl_op_finish_with);
}

void rl_op_abort(rl_op *op, const char *message) {
    if (abandon(op) || (op->done && !op->hold && !op->awaits_caller))
        return;
    if (op->hold)
        op->class->give_back(&op->hold);
    rl_fail(&op->error, RL_CLOSED, "%s", message);
    rl_op_finish(op);
}

bool rl_op_collect(rl_op *op) {
    return op->done && (!op->class->collect || op->class->collect(op));
}

void rl_op_free(rl_op **pointer) {
    rl_op *op = *pointer;
    if (!op)
        return;
    *pointer = NULL;
    rl_list_remove(&op->in_scope);
    if (abandon(op)) {
        rl_op_observe(op, free_when_done, NULL);
        return;
    }
    stop(op);
    if (op->hold)
        op->class->give_back(&op->hold);
    if (op->class->destroy)
        op->class->destroy(op);
    rl_task_cancel(&op->notification);
    rl_list_remove(&op->in_client);
    op->client->op_count--;
    rl_handle_unref(op->handle);
    rl_reply_free(op->reply);
    rl_client_unref(op->client);
    free(op);
}
