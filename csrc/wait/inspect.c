#include "wait/inspect.h"

#include "client/quorum.h"
#include "client/script_call.h"
#include "hold/command.h"

#include <stdlib.h>

#define MOST_CLIENTS 1000

typedef struct lookup {
    rl_slice uuid; /* in the reply */
    rl_op *op;
} lookup;

typedef struct inspection {
    rl_op op;
    rl_time deadline;
    lookup *lookups;
    size_t count, unanswered;
} inspection;

static rl_op *on_members(rl_handle *group, rl_op *(*start)(rl_handle *)) {
    rl_op *parts[RL_MAX_MEMBERS];
    for (size_t at = 0; at < group->count; at++)
        parts[at] = start(group->members[at]);
    return rl_quorum_start(rl_handle_client(group), parts, group->count, rl_handle_quorum(group));
}

rl_op *rl_holders_start(rl_handle *lock) {
    if (lock->count)
        return on_members(lock, rl_holders_start);
    return rl_script_call_start(lock->kind->inspect, RL_READS, &(rl_inputs){.handle = lock, .action = ""});
}

static void on_looked_up(void *observer, rl_op *op) {
    (void)op;
    inspection *self = observer;
    if (--self->unanswered == 0 && !self->op.done)
        rl_op_finish(&self->op);
}

static void look_up(inspection *self, rl_slice uuid) {
    for (size_t at = 0; at < self->count; at++)
        if (rl_slice_equal(self->lookups[at].uuid, uuid))
            return;
    if (!self->lookups && !(self->lookups = calloc(MOST_CLIENTS, sizeof *self->lookups)))
        return;
    rl_spelling space;
    rl_slice words[] = {RL_LITERAL("GET"), rl_registration_key(self->op.client, uuid, &space)};
    rl_op *op = rl_command_start(self->op.client, &(rl_command){.words = words, .count = RL_COUNT(words)}, NULL);
    if (!op)
        return;
    self->lookups[self->count++] = (lookup){uuid, op};
    self->unanswered++;
    rl_op_observe(op, on_looked_up, self);
}

static void on_lookups_late(rl_timer *timer) {
    rl_op_finish(RL_CONTAINER(timer, rl_op, timer));
}

static void on_inspected(void *observer, rl_op *call) {
    inspection *self = observer;
    self->op.error = call->error;
    self->op.reply = call->reply;
    call->reply = NULL;
    for (size_t list = 2; list <= 3; list++) {
        const redisReply *ids = rl_reply_at(self->op.reply, list);
        for (size_t at = 0; at < rl_reply_count(ids) && self->count < MOST_CLIENTS; at++) {
            rl_slice uuid = rl_registered_uuid(rl_reply_text(ids->element[at]));
            if (uuid.size)
                look_up(self, uuid);
        }
    }
    if (self->unanswered)
        rl_timer_set(&self->op.timer, self->deadline, on_lookups_late);
    else
        rl_op_finish(&self->op);
}

/* Unfinished lookups stop here, so that what the caller reads no longer changes. */
static void stop(rl_op *op) {
    inspection *self = (inspection *)op;
    for (size_t at = 0; at < self->count; at++)
        if (self->lookups[at].op && !self->lookups[at].op->done)
            rl_op_free(&self->lookups[at].op);
}

static void destroy(rl_op *op) {
    inspection *self = (inspection *)op;
    for (size_t at = 0; at < self->count; at++)
        rl_op_free(&self->lookups[at].op);
    free(self->lookups);
}

rl_op *rl_inspect_start(rl_handle *lock) {
    static const rl_op_class class = {.stop = stop, .destroy = destroy, .outlasts_close = true};
    if (lock->count)
        return on_members(lock, rl_inspect_start);
    inspection *self = rl_op_new(&class, sizeof *self, rl_handle_client(lock));
    if (!self)
        return NULL;
    self->deadline = rl_now() + self->op.client->settings.config.io_timeout;
    rl_inputs inputs = {.handle = lock, .action = "inspect"};
    rl_op_follow(&self->op, rl_script_call_start(lock->kind->inspect, RL_READS, &inputs), on_inspected);
    return &self->op;
}

bool rl_inspect_next_client(const rl_op *op, size_t *at, rl_slice *uuid, rl_registered *registered) {
    const inspection *self = (const inspection *)op;
    while (*at < self->count) {
        const lookup *found = &self->lookups[(*at)++];
        *uuid = found->uuid;
        if (found->op && rl_registered_parse(found->op->reply, registered))
            return true;
    }
    return false;
}

/* Forcing either side of a read-write lock spares the other, but a writer's own read holds go with its hash. */
static void disown_local_holders(const rl_handle *lock) {
    rl_name *name = lock->name;
    bool writes = false;
    RL_EACH(at, &name->holds)
        writes |= rl_hold_alive(RL_CONTAINER(at, rl_hold, in_name));
    if (rl_kind_is_exclusive(lock->kind))
        rl_holds_disown(&name->holds, "it was released by force");
    if (!lock->kind->reader || writes)
        rl_holds_disown(&name->shared_holds, "it was released by force");
}

rl_op *rl_force_release_start(rl_handle *lock) {
    if (lock->count)
        return on_members(lock, rl_force_release_start);
    rl_op *op = rl_script_call_start(lock->kind->force, RL_CHANGES, &(rl_inputs){.handle = lock});
    if (op && !op->done)
        disown_local_holders(lock);
    return op;
}
