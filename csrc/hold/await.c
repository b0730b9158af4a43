#include "hold/await.h"

typedef struct state_wait {
    rl_hold_watcher watcher;
    rl_hold *hold;
    rl_time deadline;
    rl_hold_state during, state; /* it waits while the state is `during` */
    rl_proof_watcher proof;
} state_wait;

static void on_timer(rl_timer *timer);

/* A hold is suspended by the passing of time alone, so nothing announces that. */
static void look(rl_hold_watcher *watcher) {
    state_wait *self = (state_wait *)watcher;
    rl_op *op = &watcher->op;
    rl_hold_state state = self->state = rl_hold_state_of(self->hold);
    if (state == self->during && rl_now() < self->deadline) {
        rl_time change = state == RL_HELD ? rl_hold_valid_until(self->hold) : RL_NEVER;
        rl_timer_set(&op->timer, rl_min(self->deadline, change), on_timer);
        return;
    }
    bool released = self->hold->ending == RL_RELEASED && state == RL_HOLD_RELEASED;
    if (state == self->during)
        rl_refuse(&op->error, RL_TIMEOUT);
    else if (released)
        rl_hold_explain(self->hold, &op->error);
    else if (self->during == RL_SUSPENDED && state != RL_HELD)
        rl_hold_explain_loss(self->hold, &op->error);
    rl_op_finish(op);
}

static void on_timer(rl_timer *timer) {
    look(RL_CONTAINER(timer, rl_hold_watcher, op.timer));
}

static void on_proof(rl_proof_watcher *proof) {
    look(&RL_CONTAINER(proof, state_wait, proof)->watcher);
}

static void stop(rl_op *op) {
    rl_list_remove(&((state_wait *)op)->proof.link);
}

static void destroy(rl_op *op) {
    rl_hold_unref(((state_wait *)op)->hold);
}

static rl_op *start(rl_hold *hold, rl_hold_state during, rl_time deadline) {
    static const rl_op_class class = {.stop = stop, .destroy = destroy, .outlasts_close = true, .only_watches = true};
    state_wait *self = rl_op_new(&class, sizeof *self, rl_handle_client(hold->handle));
    if (!self)
        return NULL;
    self->watcher.changed = look;
    self->hold = rl_hold_ref(hold);
    self->during = during;
    self->deadline = deadline;
    rl_list_push(&hold->watchers, &self->watcher.op.in_wait);
    if (during == RL_SUSPENDED)
        rl_watch_proofs(&self->proof, on_proof);
    look(&self->watcher);
    return &self->watcher.op;
}

rl_op *rl_await_lost_start(rl_hold *hold, rl_time deadline) {
    return start(hold, RL_HELD, deadline);
}

rl_hold_state rl_await_lost_state(const rl_op *op) {
    return ((const state_wait *)op)->state;
}

rl_op *rl_await_valid_start(rl_hold *hold, rl_time deadline) {
    return start(hold, RL_SUSPENDED, deadline);
}
