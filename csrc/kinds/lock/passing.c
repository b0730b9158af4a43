#include "kinds/lock/passing.h"

#include "wait/grant.h"

#define LONGEST_RUN (50 * RL_MS)
/* Where passes are quick, this is what keeps the waits of other processes short, and their shares even. */
#define MOST_PASSES 32

static void begin_run(const rl_waiter *waiter) {
    rl_lease *lease = waiter->lease;
    if (lease->renew && !lease->token && rl_waiter_options(waiter).pass)
        lease->run = (rl_run){.ends = waiter->won.from + LONGEST_RUN, .passes_left = MOST_PASSES};
}

static bool run_is_open(const rl_lease *lease, rl_time now) {
    bool undisturbed = lease->state == RL_LEASE_HELD && !lease->extension.cap && !lease->commands.doubt_at;
    return undisturbed && lease->run.passes_left && now < lease->run.ends;
}

/* It is not in Redis's queue, nor on its way there. */
static bool has_not_asked(const rl_waiter *waiter) {
    return waiter->seated && !waiter->touched && !rl_waiter_is_asking(waiter);
}

static rl_time window_of(const rl_lease *lease) {
    return lease->takeover ? lease->takeover->window : 0;
}

static bool wants_the_same(const rl_waiter *waiter, const rl_lease *lease) {
    const rl_lease *wanted = waiter->lease;
    bool same_lock = wanted->handle->kind == lease->handle->kind && !wanted->handle->settings[RL_FENCED];
    bool same_terms = wanted->renew && wanted->ttl == lease->ttl && window_of(wanted) == window_of(lease);
    return same_lock && same_terms && rl_waiter_options(waiter).pass;
}

static bool may_have(const rl_waiter *waiter, const rl_lease *lease, rl_time now) {
    return run_is_open(lease, now) && has_not_asked(waiter) && wants_the_same(waiter, lease);
}

static rl_time expected_for(const rl_waiter *waiter) {
    const rl_list *holds = &waiter->lease->handle->name->holds;
    if (rl_list_empty(holds))
        return 0;
    const rl_hold *hold = RL_CONTAINER(holds->prev, rl_hold, in_name);
    rl_time now = rl_now();
    return !hold->group && may_have(waiter, hold->lease, now) ? hold->lease->run.ends - now : 0;
}

static rl_waiter *next_waiter(const rl_lease *lease) {
    RL_EACH(at, &lease->handle->name->wait_queues) {
        rl_wait_queue *queue = RL_CONTAINER(at, rl_wait_queue, in_name);
        rl_waiter *first = rl_list_empty(&queue->seated) ? NULL : RL_CONTAINER(queue->seated.next, rl_waiter, in_queue);
        if (first && queue->kind == lease->handle->kind && has_not_asked(first))
            return first;
    }
    return NULL;
}

static bool has_time_left(const rl_lease *lease, rl_time now) {
    if (lease->takeover && rl_takeover_safe_until(lease->takeover) - now < lease->takeover->window / 2)
        return false;
    return now < lease->limit && lease->backed_until - now >= rl_min(lease->ttl, RL_SECOND) / 2;
}

static bool is_ready(const rl_lease *lease) {
    const rl_waiter *waiter = next_waiter(lease);
    rl_time now = waiter ? rl_now() : 0;
    return waiter && may_have(waiter, lease, now) && has_time_left(lease, now);
}

static bool pass(rl_lease *lease) {
    rl_waiter *waiter = next_waiter(lease);
    RL_ASSERT(waiter && rl_list_empty(&lease->holds) && !lease->commands.unanswered);
    lease->run.passes_left--;
    rl_lease_restart_limit(lease, waiter->lease->max_hold);
    return rl_grant_by_pass(waiter, lease);
}

static void end_run(rl_lease *lease) {
    rl_waiter *waiter = next_waiter(lease);
    lease->run.passes_left = 0;
    if (waiter && rl_waiter_expects_pass(waiter))
        rl_waiter_ask(waiter);
}

const rl_passing rl_passing_in_client = {begin_run, expected_for, is_ready, pass, end_run};
