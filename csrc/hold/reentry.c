#include "hold/reentry.h"

#include "hold/await.h"
#include "hold/release.h"

typedef struct reentry {
    rl_op op;
    rl_demand demand;
} reentry;

static bool any_in_way(rl_list *holds, const rl_handle *handle, const rl_owner *owner, bool endless) {
    RL_EACH(at, holds) {
        rl_hold *hold = RL_CONTAINER(at, rl_hold, in_name);
        bool downgrade = hold->handle->name == handle->name && hold->handle->kind == handle->kind->writer &&
                         rl_owner_equal(&hold->owner, owner);
        bool lasts = endless && hold->holder && hold->lease->renew && hold->lease->limit == RL_NEVER;
        if ((lasts || hold->lent) && !downgrade && rl_hold_alive(hold))
            return true;
    }
    return false;
}

/* Only this Lua state could release such a hold, and it is about to stand still. */
static bool waits_for_itself(const rl_handle *handle, const rl_owner *owner, bool endless) {
    const rl_client *mine = rl_handle_client(handle);
    RL_EACH(in_set, &mine->set->clients) {
        rl_client *client = RL_CONTAINER(in_set, rl_client, in_set);
        rl_name *name = rl_list_empty(&client->leases) ? NULL : rl_name_find(client, handle->name->entry.key);
        if (!name || client->settings.config.db != mine->settings.config.db ||
            !rl_config_same_server(&client->settings.config, &mine->settings.config))
            continue;
        if (any_in_way(&name->holds, handle, owner, endless) ||
            (endless && rl_kind_is_exclusive(handle->kind) && any_in_way(&name->shared_holds, handle, owner, true)))
            return true;
    }
    return false;
}

static rl_hold *own_hold(const rl_handle *handle, const rl_kind *kind, const rl_owner *owner) {
    bool possible = kind && kind->is_lock && rl_handle_client(handle)->state == RL_CLIENT_OPEN;
    return possible ? rl_hold_find(handle->name, kind, owner, RL_FIND_ALIVE) : NULL;
}

/* Permits have no owner. But a request that is redirected runs its handlers again, and is still one request. */
static rl_hold *permits_before_redirect(const rl_handle *handle, const rl_demand *demand) {
    if (!demand->scope || !demand->scope->restarted || !rl_options_over(demand->options, &handle->options).renew)
        return NULL;
    RL_EACH(at, &demand->scope->holds) {
        rl_hold *earlier = RL_CONTAINER(at, rl_hold, in_scope);
        if (earlier->handle->name == handle->name && earlier->handle->kind == handle->kind &&
            earlier->lease->awaits_reentry && earlier->lease->count == demand->count && !earlier->lease->returned &&
            rl_hold_alive(earlier))
            return earlier;
    }
    return NULL;
}

rl_hold *rl_reentry_target(const rl_handle *handle, const rl_owner *owner, const rl_demand *demand) {
    if (handle->kind->permit_ids && rl_handle_client(handle)->state == RL_CLIENT_OPEN)
        return permits_before_redirect(handle, demand);
    rl_hold *outer = handle->settings[RL_REFUSES_REENTRY] ? NULL : own_hold(handle, handle->kind, owner);
    return outer && !outer->handle->settings[RL_REFUSES_REENTRY] ? outer : NULL;
}

bool rl_reentry_check(const rl_handle *handle, const rl_owner *owner, const rl_demand *demand, rl_error *error) {
    if (!handle->kind->is_lock || rl_handle_client(handle)->state != RL_CLIENT_OPEN)
        return true;
    if (own_hold(handle, handle->kind, owner))
        return rl_fail(error, RL_DEADLOCK, "this owner holds the lock already, and it is not reentrant");
    if (own_hold(handle, handle->kind->reader, owner))
        return rl_fail(error, RL_DEADLOCK, "a read hold cannot be upgraded: release it before asking to write");
    if (demand->blocking && !demand->once && waits_for_itself(handle, owner, demand->deadline == RL_NEVER))
        return rl_fail(error, RL_DEADLOCK,
                       "an update's function or another owner in this Lua state holds the lock, and cannot release it "
                       "while this call blocks: for another owner give a wait, or pass the same owner");
    return true;
}

static void on_outcome(void *observer, rl_op *wait) {
    reentry *self = observer;
    if (wait->error.code != RL_TIMEOUT) {
        rl_op_follow(&self->op, self->op.handle->kind->contend(self->op.handle, &self->demand), rl_op_finish_as);
        return;
    }
    rl_fail_passing(&self->op.error, RL_UNAVAILABLE, "this owner's hold is suspended until Redis answers");
    rl_op_finish(&self->op);
}

rl_op *rl_reentry_start(rl_hold *outer, rl_handle *handle, const rl_demand *demand) {
    static const rl_op_class class = {.give_back = rl_release_unclaimed};
    reentry *self = rl_op_new_on(&class, sizeof *self, handle);
    if (!self)
        return NULL;
    if (!rl_hold_valid_until(outer)) {
        self->demand = *demand;
        rl_op_follow(&self->op, rl_await_valid_start(outer, demand->deadline), on_outcome);
        return &self->op;
    }
    outer->lease->awaits_reentry = false;
    if (!(self->op.hold = rl_hold_new(handle, outer->lease, &outer->owner)))
        rl_fail_memory(&self->op.error);
    rl_op_finish(&self->op);
    return &self->op;
}
