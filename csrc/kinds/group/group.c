#include "kinds/group/group.h"

#include "client/quorum.h"
#include "hold/release.h"

#include <stdlib.h>

#define MAX_NESTING 8

static const rl_config *config_of(const rl_handle *handle) {
    return &rl_handle_client(handle)->settings.config;
}

static bool overlap(const rl_handle *a, const rl_handle *b) {
    if (a->count == 0 && b->count == 0)
        return rl_slice_equal(a->name->entry.key, b->name->entry.key) && config_of(a)->db == config_of(b)->db &&
               rl_config_same_server(config_of(a), config_of(b));
    const rl_handle *group = a->count ? a : b, *other = a->count ? b : a;
    for (size_t at = 0; at < group->count; at++)
        if (overlap(group->members[at], other))
            return true;
    return false;
}

static int64_t depth_of(const rl_handle *lock) {
    int64_t deepest = 0;
    for (size_t at = 0; at < lock->count; at++)
        deepest = rl_max(deepest, depth_of(lock->members[at]) + 1);
    return deepest;
}

static bool check_members(const rl_kind *kind, rl_handle *const *members, size_t count, rl_error *error) {
    for (size_t at = 0; at < count; at++) {
        if (depth_of(members[at]) >= MAX_NESTING)
            return rl_fail(error, RL_CONFIG, "locks can be nested at most %d deep", MAX_NESTING);
        if (kind->grouping == RL_MOST_MEMBERS && members[at]->count)
            return rl_fail(error, RL_CONFIG, "member %zu is a %s, not a lock on one server", at + 1,
                           members[at]->kind->name);
        for (size_t earlier = 0; earlier < at; earlier++) {
            if (overlap(members[earlier], members[at]))
                return rl_fail(error, RL_CONFIG, "member %zu repeats member %zu: the same name on the same server",
                               at + 1, earlier + 1);
            if (kind->grouping == RL_MOST_MEMBERS &&
                rl_config_same_server(config_of(members[earlier]), config_of(members[at])))
                return rl_fail(error, RL_CONFIG, "members %zu and %zu are on the same server, %s", earlier + 1, at + 1,
                               rl_config_label(config_of(members[at])).text);
        }
    }
    return true;
}

static const rl_handle *first_leaf(const rl_handle *handle) {
    return handle->count ? first_leaf(handle->members[0]) : handle;
}

/* An order that every process agrees on keeps them out of each other's way. Nothing depends on it for safety. */
static int compare(const void *first, const void *second) {
    const rl_handle *a = first_leaf(*(rl_handle *const *)first), *b = first_leaf(*(rl_handle *const *)second);
    int order = rl_slice_compare(a->name->entry.key, b->name->entry.key);
    if (!order)
        order = strcmp(rl_config_label(config_of(a)).text, rl_config_label(config_of(b)).text);
    return order ? order : config_of(a)->db - config_of(b)->db;
}

rl_handle *rl_group_new(const rl_kind *kind, rl_handle *const *members, size_t count, rl_error *error) {
    if (!check_members(kind, members, count, error))
        return NULL;
    rl_handle *sorted[RL_MAX_MEMBERS];
    memcpy(sorted, members, count * sizeof(rl_handle *));
    qsort(sorted, count, sizeof(rl_handle *), compare);
    /* Named by what it is made of, so that every handle on the same members finds the same holds. */
    const void *identity[RL_MAX_MEMBERS][2];
    for (size_t at = 0; at < count; at++) {
        identity[at][0] = sorted[at]->name;
        identity[at][1] = sorted[at]->kind;
    }
    rl_slice name = {(const char *)identity, count * sizeof identity[0]};
    rl_handle *group = rl_handle_new(rl_handle_client(sorted[0]), kind, name, &RL_NO_OPTIONS, count);
    for (size_t at = 0; group && at < count; at++) {
        group->members[at] = rl_handle_ref(sorted[at]);
        group->members[count + at] = members[at];
    }
    if (!group)
        rl_fail_memory(error);
    return group;
}

static void stop(rl_op *op) {
    rl_attempt *attempt = (rl_attempt *)op;
    for (size_t at = 0; at < attempt->op.handle->count; at++)
        rl_op_free(&attempt->waiters[at]);
}

rl_attempt *rl_attempt_new(size_t size, rl_handle *handle, const rl_demand *demand) {
    static const rl_op_class class = {.stop = stop, .give_back = rl_release_unclaimed};
    rl_attempt *attempt = rl_op_new_on(&class, size, handle);
    if (!attempt)
        return NULL;
    attempt->demand = *demand;
    attempt->demand.options = rl_options_over(demand->options, &handle->options);
    attempt->owner = rl_handle_owner(handle, &demand->options, &demand->caller);
    return attempt;
}

bool rl_attempt_ask(rl_attempt *attempt, size_t index, rl_time deadline, void (*done)(void *, rl_op *)) {
    rl_handle *member = attempt->op.handle->members[index];
    rl_demand demand = attempt->demand;
    demand.deadline = rl_min(deadline, demand.deadline);
    attempt->waiters[index] = member->kind->contend(member, &demand);
    if (!attempt->waiters[index]) {
        rl_fail_memory(&attempt->op.error);
        rl_op_finish(&attempt->op);
        return false;
    }
    rl_op_observe(attempt->waiters[index], done, attempt);
    return true;
}

static void adopt(rl_hold *group, rl_member *member) {
    member->hold = member->straggler->hold;
    member->straggler->hold = NULL;
    if (member->hold)
        member->hold->group = group;
    if (group->claimed_at)
        rl_hold_claim_leases(group);
    rl_op_free(&member->straggler);
}

/* A late member must not revive a group that has run out or is suspended: a rival may have had a majority since. */
static void on_straggler_done(void *observer, rl_op *waiter) {
    rl_hold *group = observer;
    bool valid = rl_hold_valid_until(group);
    for (size_t at = 0; at < group->handle->count; at++) {
        rl_member *member = &group->members[at];
        if (member->straggler == waiter)
            valid ? adopt(group, member) : rl_op_free(&member->straggler);
    }
}

void rl_attempt_win(rl_attempt *attempt) {
    rl_hold *group = attempt->op.hold = rl_hold_new(attempt->op.handle, NULL, &attempt->owner);
    for (size_t at = 0; group && at < attempt->op.handle->count; at++) {
        rl_member *member = &group->members[at];
        member->straggler = attempt->waiters[at];
        attempt->waiters[at] = NULL;
        if (member->straggler->done)
            adopt(group, member);
        else
            rl_op_observe(member->straggler, on_straggler_done, group);
    }
    if (!group)
        rl_fail_memory(&attempt->op.error);
    rl_op_finish(&attempt->op);
}

static void on_undone(void *observer, rl_op *undoing) {
    (void)undoing;
    rl_attempt *attempt = observer;
    bool may_pass = attempt->outcome.passing || rl_code_is_refusal(attempt->outcome.code);
    rl_timer_stop(&attempt->op.timer);
    rl_op_free(&attempt->op.step);
    if (may_pass && rl_now() < attempt->demand.deadline)
        attempt->again(attempt);
    else
        rl_op_fail(&attempt->op, &attempt->outcome);
}

static void on_undo_late(rl_timer *timer) {
    on_undone(RL_CONTAINER(timer, rl_attempt, op.timer), NULL);
}

void rl_attempt_retreat(rl_attempt *attempt, const rl_error *failure, void (*again)(rl_attempt *)) {
    rl_op *releases[RL_MAX_MEMBERS];
    size_t count = 0;
    attempt->outcome = *failure;
    attempt->again = again;
    for (size_t at = 0; at < attempt->op.handle->count; at++) {
        if (attempt->waiters[at] && attempt->waiters[at]->hold)
            releases[count++] = rl_release_start(attempt->waiters[at]->hold);
        rl_op_free(&attempt->waiters[at]);
    }
    attempt->op.step = rl_quorum_start(attempt->op.client, releases, count, count);
    if (attempt->op.step)
        rl_op_observe(attempt->op.step, on_undone, attempt);
    rl_timer_set(&attempt->op.timer, attempt->op.step ? attempt->demand.give_up_at : 0, on_undo_late);
}
