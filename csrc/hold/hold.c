#include "hold/hold.h"

#include <stdlib.h>

static rl_stats *stats_of(const rl_hold *hold) {
    return &rl_handle_client(hold->handle)->stats;
}

rl_hold *rl_hold_new(rl_handle *handle, rl_lease *lease, const rl_owner *owner) {
    rl_hold *hold = rl_allocate(sizeof *hold + handle->count * sizeof(rl_member));
    if (!hold || (handle->kind->is_lock && !(hold->holder = rl_holder_get(handle, owner)))) {
        free(hold);
        return NULL;
    }
    hold->refs = 2;
    hold->handle = rl_handle_ref(handle);
    hold->owner = *owner;
    rl_list_init(&hold->watchers);
    if (hold->holder)
        rl_list_push(&hold->holder->holds, &hold->in_holder);
    if (lease && handle->kind->grant == RL_GRANTS_HOLD)
        rl_list_push(rl_kind_is_exclusive(handle->kind) ? &handle->name->holds : &handle->name->shared_holds,
                     &hold->in_name);
    if (lease) {
        hold->lease = rl_lease_ref(lease);
        rl_list_push(&lease->holds, &hold->in_lease);
    }
    return hold;
}

rl_hold *rl_hold_ref(rl_hold *hold) {
    if (hold)
        hold->refs++;
    return hold;
}

void rl_hold_unref(rl_hold *hold) {
    if (!hold || --hold->refs)
        return;
    for (size_t at = 0; at < hold->handle->count; at++)
        rl_hold_unref(hold->members[at].hold);
    RL_ASSERT(hold->ending && hold->verdict && !hold->committing);
    free(hold->kept);
    rl_lease_unref(hold->lease);
    rl_handle_unref(hold->handle);
    free(hold);
}

bool rl_hold_outlives_owner(const rl_hold *hold) {
    return hold->lease && rl_lease_outlives_owner(hold->lease);
}

void rl_hold_claim_leases(rl_hold *hold) {
    if (hold->lease)
        hold->lease->claimed = true;
    for (size_t at = 0; at < hold->handle->count; at++)
        if (hold->members[at].hold)
            rl_hold_claim_leases(hold->members[at].hold);
}

void rl_hold_claim(rl_hold *hold, rl_scope *scope) {
    hold->claimed_at = rl_now();
    stats_of(hold)->holds++;
    if (scope && !rl_hold_outlives_owner(hold))
        rl_scope_add_hold(scope, hold);
}

bool rl_hold_is_last(const rl_hold *hold) {
    return rl_list_linked(&hold->in_lease) && hold->in_lease.next == hold->in_lease.prev;
}

/* Telling one watcher may end others, so each is put back before it is told. */
void rl_hold_tell_watchers(rl_hold *hold) {
    rl_list watchers;
    rl_list_take(&watchers, &hold->watchers);
    for (rl_list *at; (at = rl_list_pop(&watchers));) {
        rl_hold_watcher *watcher = RL_CONTAINER(at, rl_hold_watcher, op.in_wait);
        rl_list_push(&hold->watchers, at);
        watcher->changed(watcher);
    }
}

void rl_hold_retire(rl_hold *hold, rl_ending ending) {
    RL_ASSERT(!hold->ending && hold->verdict && hold->refs > 1);
    hold->ending = ending;
    if (hold->claimed_at && !hold->loss) {
        stats_of(hold)->holds--;
        rl_histogram_add(&stats_of(hold)->hold_time, rl_now() - hold->claimed_at);
    }
    rl_hold_tell_watchers(hold);
    for (size_t at = 0; at < hold->handle->count; at++) {
        rl_op_free(&hold->members[at].straggler);
        if (hold->members[at].hold)
            hold->members[at].hold->group = NULL;
    }
    rl_scope_remove_hold(hold);
    rl_list_remove(&hold->in_name);
    rl_holder_leave(&hold->holder, &hold->in_holder);
    rl_list_remove(&hold->in_lease);
    if (hold->group && !rl_hold_alive(hold->group))
        rl_hold_lose(hold->group, "one of its members was released");
    rl_hold_unref(hold);
}

/* What a lost hold still has goes too. The watchdog clears a lost lease; one that was re-entered serves the others. */
static void give_back_the_rest(rl_hold *hold) {
    for (size_t at = 0; at < hold->handle->count; at++) {
        rl_op_free(&hold->members[at].straggler);
        if (hold->members[at].hold)
            rl_hold_lose(hold->members[at].hold, hold->loss);
    }
    if (rl_hold_is_last(hold))
        rl_lease_lose(hold->lease, hold->loss);
    else if (hold->lease && hold->lease->state == RL_LEASE_HELD)
        rl_list_remove(&hold->in_lease);
}

/* Permits that outlive their owner are meant to end elsewhere, so their end is no loss to count. */
void rl_hold_record_loss(rl_hold *hold, const char *reason) {
    hold->verdict = RL_HOLD_WAS_LOST;
    hold->loss = reason;
    stats_of(hold)->losses += hold->claimed_at && !rl_hold_outlives_owner(hold);
}

void rl_hold_lose(rl_hold *hold, const char *reason) {
    if (hold->verdict || hold->committing)
        return;
    rl_hold_record_loss(hold, reason);
    stats_of(hold)->holds -= hold->claimed_at != 0;
    rl_hold_tell_watchers(hold);
    rl_scope_note_loss(hold);
    give_back_the_rest(hold);
    if (hold->group && !rl_hold_alive(hold->group))
        rl_hold_lose(hold->group, reason);
}

void rl_hold_notice_loss(rl_hold *hold) {
    if (hold->lease && !hold->verdict && !rl_lease_notice_loss(hold->lease) && hold->lease->loss)
        rl_hold_lose(hold, hold->lease->loss);
    for (size_t at = 0; at < hold->handle->count; at++)
        if (hold->members[at].hold)
            rl_hold_notice_loss(hold->members[at].hold);
    if (!hold->lease && !rl_hold_alive(hold))
        rl_hold_lose(hold, "too few of its members are held");
}

void rl_holds_lose(rl_lease *lease) {
    RL_EACH(at, &lease->holds)
        rl_hold_lose(RL_CONTAINER(at, rl_hold, in_lease), lease->loss);
}

void rl_holds_disown(rl_list *holds, const char *reason) {
    RL_EACH(at, holds)
        rl_lease_lose(RL_CONTAINER(at, rl_hold, in_name)->lease, reason);
}

bool rl_hold_alive(const rl_hold *hold) {
    if (hold->verdict)
        return false;
    if (hold->lease)
        return rl_lease_valid(hold->lease);
    size_t alive = 0;
    for (size_t at = 0; at < hold->handle->count; at++)
        alive += hold->members[at].hold && rl_hold_alive(hold->members[at].hold);
    return alive >= rl_handle_quorum(hold->handle);
}

/* The moment at which fewer than a quorum of members will be valid. */
static rl_time members_valid_until(const rl_hold *hold) {
    rl_time ends[RL_MAX_MEMBERS] = {0};
    for (size_t count = 0; count < hold->handle->count; count++) {
        rl_hold *member = hold->members[count].hold;
        rl_time until = member ? rl_hold_valid_until(member) : 0;
        size_t at = count;
        for (; at > 0 && ends[at - 1] < until; at--)
            ends[at] = ends[at - 1];
        ends[at] = until;
    }
    return ends[rl_handle_quorum(hold->handle) - 1];
}

rl_time rl_hold_valid_until(const rl_hold *hold) {
    return hold->committing ? 0 : rl_hold_backed_until(hold);
}

rl_time rl_hold_backed_until(const rl_hold *hold) {
    if (hold->verdict || (hold->lease && hold->lease->state != RL_LEASE_HELD))
        return 0;
    if (!hold->lease)
        return members_valid_until(hold);
    const rl_takeover *takeover = hold->lease->takeover;
    rl_time until = rl_min(rl_lease_valid_until(hold->lease), takeover ? rl_takeover_safe_until(takeover) : RL_NEVER);
    return until > rl_now() ? until : 0;
}

rl_hold_state rl_hold_state_of(const rl_hold *hold) {
    if (hold->verdict)
        return hold->loss ? RL_HOLD_LOST : RL_HOLD_RELEASED;
    return rl_hold_valid_until(hold) ? RL_HELD : hold->committing || rl_hold_alive(hold) ? RL_SUSPENDED : RL_HOLD_LOST;
}

const char *rl_hold_reason(const rl_hold *hold) {
    rl_hold_state state = rl_hold_state_of(hold);
    if (state == RL_HOLD_LOST)
        return hold->loss ? hold->loss : "its lease ran out";
    if (state != RL_SUSPENDED)
        return NULL;
    return hold->committing ? "its commit is unanswered"
                            : "Redis has not confirmed its presence within the takeover window";
}

void rl_hold_explain_loss(const rl_hold *hold, rl_error *error) {
    const char *released = hold->verdict != RL_HOLD_TAKEN_BACK
                               ? "it was released already"
                               : "it was released when its owner ended or its client closed";
    rl_fail(error, RL_LOST, "the hold was lost: %s", hold->loss || !hold->ending ? rl_hold_reason(hold) : released);
}

rl_op *rl_member_missing(rl_client *client) {
    rl_error error;
    rl_fail(&error, RL_LOST, "the hold was lost: one of its members was not held");
    return rl_op_settled(client, &error);
}

void rl_hold_explain(const rl_hold *hold, rl_error *error) {
    if (hold->ending == RL_RELEASED)
        rl_fail(error, RL_NOT_OWNER, "the hold was released already");
    else
        rl_hold_explain_loss(hold, error);
}

rl_hold *rl_hold_find(rl_name *name, const rl_kind *kind, const rl_owner *owner, rl_search search) {
    rl_holder *holder = rl_holder_find(name, kind, owner);
    for (rl_list *at = holder ? holder->holds.prev : NULL; at && at != &holder->holds; at = at->prev) {
        rl_hold *hold = RL_CONTAINER(at, rl_hold, in_holder);
        if (search == RL_FIND_ALIVE ? rl_hold_alive(hold) : hold->claimed_at != 0)
            return hold;
    }
    return NULL;
}

size_t rl_hold_count(const rl_handle *handle, const rl_owner *owner) {
    rl_holder *holder = rl_holder_find(handle->name, handle->kind, owner);
    size_t count = 0;
    if (!holder)
        return 0;
    RL_EACH(at, &holder->holds)
        count += rl_hold_alive(RL_CONTAINER(at, rl_hold, in_holder));
    return count;
}
