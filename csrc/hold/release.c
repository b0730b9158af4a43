#include "hold/release.h"

rl_op *rl_release_start(rl_hold *hold) {
    return rl_end_hold(hold, &(rl_end){.by = RL_RELEASED, .manner = RL_ASKS_REDIS});
}

void rl_release_unobserved(rl_hold *hold) {
    rl_end_hold(hold, &(rl_end){.by = RL_RELEASED, .manner = RL_TELLS_REDIS});
}

void rl_release_nothing(rl_hold *hold) {
    rl_end_hold(hold, &(rl_end){.by = RL_RELEASED, .manner = RL_LEAVES_REDIS});
}

static rl_hold *find_ended(rl_scope *scope, const rl_handle *handle, const rl_owner *owner) {
    for (rl_list *at = scope->ended.prev; at != &scope->ended; at = at->prev) {
        rl_hold *hold = RL_CONTAINER(at, rl_hold, in_ended);
        if (hold->handle->name == handle->name && hold->handle->kind == handle->kind &&
            hold->ending == RL_RELEASED_AUTOMATICALLY && rl_owner_equal(&hold->owner, owner))
            return hold;
    }
    return NULL;
}

rl_hold *rl_release_target(const rl_handle *lock, const rl_owner *owner, rl_scope *scope) {
    rl_hold *hold = rl_hold_find(lock->name, lock->kind, owner, RL_FIND_RELEASABLE);
    return hold || !scope ? hold : find_ended(scope, lock, owner);
}

rl_op *rl_release_refusal(const rl_handle *lock) {
    rl_client *client = rl_handle_client(lock);
    rl_error error;
    if (client->state == RL_CLIENT_OPEN)
        rl_fail(&error, RL_NOT_OWNER, "this owner does not hold the lock");
    else
        rl_fail(&error, RL_CLOSED, "the client is closed");
    return rl_op_settled(client, &error);
}

void rl_release_automatically(rl_hold *hold) {
    rl_scope *scope = hold->scope;
    if (scope && scope->commands.unanswered) {
        hold->release_due = scope->releases_due = true;
        return;
    }
    bool in_doubt = scope && scope->commands.doubt_at >= hold->claimed_at;
    bool stays = in_doubt || (hold->claimed_at && rl_hold_outlives_owner(hold));
    rl_end_hold(hold, &(rl_end){.by = RL_RELEASED_AUTOMATICALLY, .manner = stays ? RL_LEAVES_REDIS : RL_TELLS_REDIS});
}

/* A group goes with its member, unless it keeps its quorum without it. */
static rl_hold *widest_affected(rl_hold *hold) {
    while (hold->group) {
        size_t others = 0;
        for (size_t at = 0; at < hold->group->handle->count; at++) {
            rl_hold *member = hold->group->members[at].hold;
            others += member && member != hold && rl_hold_alive(member);
        }
        if (others >= rl_handle_quorum(hold->group->handle))
            break;
        hold = hold->group;
    }
    return hold;
}

/* One release may take other leases and holds out of their lists, so each is put back before it is touched. */
void rl_release_all(rl_client *client) {
    rl_list leases;
    rl_list_take(&leases, &client->leases);
    for (rl_list *in_client; (in_client = rl_list_pop(&leases));) {
        rl_lease *lease = rl_lease_ref(RL_CONTAINER(in_client, rl_lease, in_client));
        rl_list_push(&client->leases, in_client);
        for (size_t left = rl_list_length(&lease->holds); left > 0 && !rl_list_empty(&lease->holds); left--) {
            rl_list *first = lease->holds.next;
            rl_list_push(&lease->holds, first);
            rl_release_automatically(widest_affected(RL_CONTAINER(first, rl_hold, in_lease)));
        }
        rl_lease_unref(lease);
    }
}

void rl_release_unclaimed(rl_hold **hold) {
    if (*hold)
        rl_end_hold(*hold, &(rl_end){.by = RL_RELEASED_AUTOMATICALLY, .manner = RL_TELLS_REDIS});
    rl_hold_unref(*hold);
    *hold = NULL;
}

void rl_release_dropped(rl_hold *hold) {
    hold->dropped = true;
    if (!hold->scope || hold->scope->orphaned)
        rl_release_automatically(hold);
    rl_hold_unref(hold);
}
