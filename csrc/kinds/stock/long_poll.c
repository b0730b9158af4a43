#include "kinds/stock/long_poll.h"

#include "client/script_call.h"

#define PAUSE_IN_OUTAGE (50 * RL_MS)
#define PAUSE_WHILE_DEAF (100 * RL_MS)

typedef struct long_poll {
    rl_op op; /* its timer is the next request */
    rl_own_script *script;
    rl_inputs inputs;
    rl_time deadline;
    rl_listener listener;
    bool listening;
    bool woken; /* since it last asked */
} long_poll;

static void ask(long_poll *self);

static void stop(rl_op *op) {
    long_poll *self = (long_poll *)op;
    rl_listener_stop(&self->listener);
    if (self->listening)
        rl_loop_end_job(op->client->router.loop);
    self->listening = false;
}

static void on_due(rl_timer *timer) {
    ask(RL_CONTAINER(timer, long_poll, op.timer));
}

/* A change of state wakes it too: a message may have gone unheard. */
static void on_message(rl_listener *listener, const rl_slice *message) {
    long_poll *self = RL_CONTAINER(listener, long_poll, listener);
    (void)message;
    self->woken = true;
    if (!self->op.request)
        rl_timer_set(&self->op.timer, rl_now(), on_due);
}

static rl_time listen_for(long_poll *self) {
    const rl_handle *handle = self->inputs.handle;
    bool is_first = !self->listening;
    if (is_first) {
        self->listening = true;
        rl_loop_add_job(self->op.client->router.loop);
        rl_key_listen(&self->listener, handle->kind->channel, handle->name, rl_text(""), on_message);
    }
    if (rl_listener_state(&self->listener) != RL_CHANNEL_LIVE)
        return self->woken ? 0 : PAUSE_WHILE_DEAF;
    /* Another caller may have had the channel live already, and then no change of state will come. */
    return self->woken || is_first ? 0 : handle->kind->recheck;
}

static bool has_something(const redisReply *reply) {
    return rl_reply_count(reply) > 0;
}

static void on_answer(void *owner, rl_request *request) {
    long_poll *self = owner;
    rl_op *op = &self->op;
    rl_script_refused(request->reply, op->client, &request->error);
    bool empty = rl_reply_is(request->reply, REDIS_REPLY_ARRAY) && !has_something(request->reply);
    rl_time now = rl_now();
    if (now < self->deadline && (empty || (!request->reply && request->error.passing))) {
        rl_request_drop(&op->request);
        rl_timer_set(&op->timer, rl_min(now + (empty ? listen_for(self) : PAUSE_IN_OUTAGE), self->deadline), on_due);
    } else {
        rl_op_finish_with(op, request);
    }
}

static void ask(long_poll *self) {
    rl_request *request = rl_script_request(self->script, &self->inputs);
    self->woken = false;
    if (request) {
        request->harmless = true;
        request->needs_replicas = has_something;
    }
    rl_op_send(&self->op, request, on_answer);
}

rl_op *rl_long_poll_start(rl_handle *handle, const rl_method *method, const rl_value *values, rl_time wait) {
    static const rl_op_class class = {.stop = stop};
    long_poll *self = rl_op_new(&class, sizeof *self, rl_handle_client(handle));
    if (!self)
        return NULL;
    self->script = method->script;
    self->inputs = (rl_inputs){.handle = handle, .action = method->name, .values = values};
    self->deadline = rl_after(rl_now(), wait);
    if (rl_handle_admit(handle, &self->op))
        ask(self);
    return &self->op;
}
