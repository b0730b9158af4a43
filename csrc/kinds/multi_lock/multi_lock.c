/* All of several locks, or none.
 *
 * It waits without limit only while it holds nothing. For the other members it waits a moment if they come later in the
 * agreed order, and not at all if they come earlier; the one that refuses is the next to wait for. So no cycle of
 * waiters lasts, whatever order other programs use. */
#include "kinds/group/group.h"

#include "kinds/multi_lock/suspect.lua.h"

#define MOMENT (100 * RL_MS)

typedef struct multi {
    rl_attempt attempt;
    size_t first, current;
} multi;

static void on_member_done(void *observer, rl_op *waiter);

static void start_round(rl_attempt *attempt) {
    multi *self = (multi *)attempt;
    self->first = self->current;
    rl_attempt_ask(attempt, self->first, RL_NEVER, on_member_done);
}

static void on_member_done(void *observer, rl_op *waiter) {
    multi *self = observer;
    rl_attempt *attempt = &self->attempt;
    if (!waiter->hold) {
        rl_attempt_retreat(attempt, &waiter->error, start_round);
        return;
    }
    for (self->current = 0; self->current < attempt->op.handle->count; self->current++) {
        if (attempt->waiters[self->current])
            continue;
        rl_time now = rl_now();
        rl_attempt_ask(attempt, self->current, self->current < self->first ? now : now + MOMENT + now % MOMENT,
                       on_member_done);
        return;
    }
    rl_attempt_win(attempt);
}

/* A holder of one member that has died probably held the others, whose takeover windows can then run side by side. */
static void suspect_all(const rl_handle *lock) {
    rl_error error;
    for (size_t at = 0; at < lock->count; at++)
        suspect_all(lock->members[at]);
    if (lock->count || !rl_client_prepare(rl_handle_client(lock), &error))
        return;
    rl_request *request = rl_script_request(&suspect_script, &(rl_inputs){.handle = lock, .id = rl_text("")});
    if (request)
        request->harmless = request->impatient = true;
    rl_op_send_unobserved(rl_handle_client(lock), request);
}

static rl_op *contend(rl_handle *handle, const rl_demand *demand) {
    rl_attempt *attempt = rl_attempt_new(sizeof(multi), handle, demand);
    if (!attempt)
        return NULL;
    attempt->demand.group = demand->group ? demand->group : handle;
    start_round(attempt);
    return &attempt->op;
}

const rl_kind rl_multi_lock = {
    .name = "multi lock",
    .maker = "multi_lock",
    .interface = &rl_lock_interface,
    .grant = RL_GRANTS_HOLD,
    .contend = contend,
    .members = &rl_lock_interface,
    .grouping = RL_ALL_MEMBERS,
    .combine = rl_group_new,
    .on_suspicion = suspect_all,
    .is_lock = true,
};
