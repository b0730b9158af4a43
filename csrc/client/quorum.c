#include "client/quorum.h"

#define GRACE (25 * RL_MS)

typedef struct quorum {
    rl_op op;
    size_t count, needed;
    rl_op *parts[];
} quorum;

typedef struct tally {
    size_t succeeded, lost, failed, prompt;
    const rl_error *loss, *failure;
} tally;

static tally count_parts(const quorum *self) {
    tally count = {0};
    for (size_t at = 0; at < self->count; at++) {
        const rl_op *part = self->parts[at];
        if (!part->done) {
            count.prompt += !rl_client_lags(part->client);
        } else if (!part->error.code) {
            count.succeeded++;
        } else if (part->error.code == RL_LOST) {
            count.lost++;
            count.loss = &part->error;
        } else {
            count.failed++;
            count.failure = &part->error;
        }
    }
    return count;
}

static void conclude(quorum *self) {
    tally count = count_parts(self);
    if (count.succeeded >= self->needed)
        self->op.error.code = RL_OK;
    else if (count.loss && count.lost > self->count - self->needed)
        self->op.error = *count.loss;
    else if (count.failure && self->needed == self->count)
        self->op.error = *count.failure;
    else
        rl_fail_passing(&self->op.error, RL_NO_QUORUM, "%zu of %zu servers confirmed, and %zu must: %s",
                        count.succeeded, self->count, self->needed, count.failure ? count.failure->message : "");
    rl_op_finish(&self->op);
}

static void on_grace_over(rl_timer *timer) {
    quorum *self = RL_CONTAINER(timer, quorum, op.timer);
    for (size_t at = 0; at < self->count; at++)
        if (!self->parts[at]->done)
            self->parts[at]->client->lagged_at = rl_now();
    conclude(self);
}

static void on_part_done(void *observer, rl_op *part) {
    (void)part;
    quorum *self = observer;
    if (self->op.done)
        return;
    tally count = count_parts(self);
    bool all = count.succeeded + count.lost + count.failed == self->count;
    bool certain = self->needed < self->count &&
                   (count.succeeded >= self->needed || count.lost + count.failed > self->count - self->needed);
    if (all || (certain && count.prompt == 0))
        conclude(self);
    else if (certain && !rl_timer_armed(&self->op.timer))
        rl_timer_set(&self->op.timer, rl_now() + GRACE, on_grace_over);
}

/* Unfinished parts stop here, so that what the caller reads no longer changes. */
static void stop(rl_op *op) {
    quorum *self = (quorum *)op;
    for (size_t at = 0; at < self->count; at++)
        if (self->parts[at] && !self->parts[at]->done)
            rl_op_free(&self->parts[at]);
}

static void destroy(rl_op *op) {
    quorum *self = (quorum *)op;
    for (size_t at = 0; at < self->count; at++)
        rl_op_free(&self->parts[at]);
}

rl_op *rl_quorum_start(rl_client *client, rl_op **parts, size_t count, size_t needed) {
    static const rl_op_class class = {.stop = stop, .destroy = destroy, .outlasts_close = true, .only_watches = true};
    bool complete = true;
    for (size_t at = 0; at < count; at++)
        complete &= parts[at] != NULL;
    quorum *self = complete ? rl_op_new(&class, sizeof *self + count * sizeof(rl_op *), client) : NULL;
    if (!self) {
        for (size_t at = 0; at < count; at++)
            rl_op_free(&parts[at]);
        return NULL;
    }
    self->count = count;
    self->needed = needed;
    for (size_t at = 0; at < count; at++)
        rl_op_observe(self->parts[at] = parts[at], on_part_done, self);
    if (count == 0)
        rl_op_finish(&self->op);
    return &self->op;
}

const rl_op *rl_quorum_part(const rl_op *op, size_t index) {
    const rl_op *part = ((const quorum *)op)->parts[index];
    return part && !part->error.code ? part : NULL;
}
