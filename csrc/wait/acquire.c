#include "wait/acquire.h"

#include "hold/release.h"

#define HOST_TIME_FOR_EACH ((rl_time)50)

typedef struct acquisition {
    rl_op op;
    rl_demand demand;
    rl_time started_at;
    bool restarted;
} acquisition;

static rl_time inherited_wait(const rl_handle *handle) {
    rl_time wait = handle->options.wait == RL_UNSET ? RL_NEVER : handle->options.wait;
    for (size_t at = 0; handle->options.wait == RL_UNSET && at < handle->count; at++)
        wait = rl_min(wait, inherited_wait(handle->members[at]));
    return wait;
}

rl_time rl_acquire_wait(const rl_handle *handle, const rl_demand *demand) {
    if (demand->once)
        return 0;
    return demand->options.wait == RL_UNSET ? inherited_wait(handle) : demand->options.wait;
}

static rl_time longest_io_timeout(const rl_handle *handle) {
    rl_time longest = rl_handle_client(handle)->settings.config.io_timeout;
    for (size_t at = 0; at < handle->count; at++)
        longest = rl_max(longest, longest_io_timeout(handle->members[at]));
    return longest;
}

static void on_unclaimed(rl_timer *timer) {
    rl_release_unclaimed(&RL_CONTAINER(timer, rl_op, timer)->hold);
}

/* In a crowd, callers come late because the host is serving the others. */
static void on_caller_late(rl_timer *timer) {
    const rl_client *client = RL_CONTAINER(timer, rl_op, timer)->client;
    rl_timer_set(timer, rl_now() + (rl_time)client->op_count * HOST_TIME_FOR_EACH, on_unclaimed);
}

static void on_attempt_over(void *observer, rl_op *attempt) {
    acquisition *self = observer;
    rl_op_finish_as(&self->op, attempt);
    /* A ticket cannot be asked for again, so its hold lasts as if its caller had come. */
    bool revocable = self->op.handle->kind->grant != RL_GRANTS_PASSAGE && !self->demand.resumes;
    if (self->op.hold && revocable && !self->demand.blocking)
        rl_timer_set(&self->op.timer, rl_now() + RL_UNCLAIMED_FOR, on_caller_late);
}

static void contend(acquisition *self) {
    self->op.done = false;
    self->demand.give_up_at = rl_after(rl_max(self->demand.deadline, rl_now()), longest_io_timeout(self->op.handle));
    rl_op_follow(&self->op, self->op.handle->kind->contend(self->op.handle, &self->demand), on_attempt_over);
}

static void claim(acquisition *self) {
    rl_op *op = &self->op;
    op->client->stats.grants++;
    rl_histogram_add(&op->client->stats.wait_time, rl_now() - self->started_at);
    if (self->op.handle->kind->grant == RL_GRANTS_HOLD) {
        rl_hold_claim(op->hold, self->demand.scope);
        if (!self->demand.for_others)
            rl_hold_claim_leases(op->hold);
    } else {
        rl_release_nothing(op->hold);
        rl_release_unclaimed(&op->hold);
    }
}

static bool collect(rl_op *op) {
    acquisition *self = (acquisition *)op;
    rl_timer_stop(&op->timer);
    if (op->error.code || op->reply)
        return true;
    if (op->hold && (rl_hold_valid_until(op->hold) || (self->demand.resumes && rl_hold_alive(op->hold)))) {
        claim(self);
        return true;
    }
    rl_release_unclaimed(&op->hold);
    if (self->restarted && rl_now() >= self->demand.deadline) {
        rl_fail(&op->error, RL_UNAVAILABLE, "the grant ran out before this process could take it");
        return true;
    }
    self->restarted = true;
    contend(self);
    return op->done;
}

static void destroy(rl_op *op) {
    rl_scope_unref(((acquisition *)op)->demand.scope);
}

rl_op *rl_acquire_start(rl_handle *handle, const rl_demand *demand, rl_scope *scope) {
    static const rl_op_class class = {.collect = collect, .destroy = destroy, .give_back = rl_release_unclaimed};
    acquisition *self = rl_op_new_on(&class, sizeof *self, handle);
    if (!self)
        return NULL;
    self->demand = *demand;
    self->demand.scope = rl_scope_ref(scope);
    self->started_at = rl_now();
    self->demand.deadline = rl_after(self->started_at, rl_acquire_wait(handle, demand));
    contend(self);
    return &self->op;
}
