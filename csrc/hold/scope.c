#include "hold/scope.h"

#include "hold/release.h"

#include <stdlib.h>

/* Enough for lock:release() to say `lost`, without growing in a program that lets its leases run out on purpose. */
#define LOST_HOLDS_KEPT 256

rl_scope *rl_scope_new(void) {
    static uint64_t last_id;
    rl_scope *scope = rl_allocate(sizeof *scope);
    if (!scope)
        return NULL;
    scope->refs = 1;
    scope->id = ++last_id;
    rl_list_init(&scope->ops);
    rl_list_init(&scope->holds);
    rl_list_init(&scope->clients);
    rl_list_init(&scope->lost);
    rl_list_init(&scope->ended);
    return scope;
}

rl_scope *rl_scope_ref(rl_scope *scope) {
    if (scope)
        scope->refs++;
    return scope;
}

void rl_scope_unref(rl_scope *scope) {
    if (!scope || --scope->refs)
        return;
    while (rl_list_pop(&scope->ops) || rl_list_pop(&scope->clients)) {
    }
    for (rl_list *at; (at = rl_list_pop(&scope->ended));)
        rl_hold_unref(RL_CONTAINER(at, rl_hold, in_ended));
    free(scope);
}

void rl_scope_add_hold(rl_scope *scope, rl_hold *hold) {
    hold->scope = rl_scope_ref(scope);
    rl_list_push(&scope->holds, &hold->in_scope);
}

void rl_scope_remove_hold(rl_hold *hold) {
    rl_scope *scope = hold->scope;
    if (!scope)
        return;
    scope->lost_count -= rl_list_linked(&hold->in_lost);
    rl_list_remove(&hold->in_lost);
    rl_list_remove(&hold->in_scope);
    hold->scope = NULL;
    rl_scope_unref(scope);
}

static void forget_oldest(rl_task *task) {
    rl_scope *scope = RL_CONTAINER(task, rl_scope, forgetting);
    while (scope->lost_count > LOST_HOLDS_KEPT) {
        rl_hold *hold = RL_CONTAINER(scope->lost.next, rl_hold, in_lost);
        rl_scope_remove_hold(hold);
        rl_release_automatically(hold);
    }
    rl_scope_unref(scope);
}

void rl_scope_note_loss(rl_hold *hold) {
    rl_scope *scope = hold->scope;
    if (!scope)
        return;
    rl_list_push(&scope->lost, &hold->in_lost);
    if (++scope->lost_count > LOST_HOLDS_KEPT && !rl_list_linked(&scope->forgetting.link))
        rl_task_post(&rl_scope_ref(scope)->forgetting, forget_oldest);
}

static void release_where(rl_scope *scope, bool (*chosen)(const rl_hold *)) {
    rl_scope_ref(scope);
    RL_EACH(at, &scope->holds) {
        rl_hold *hold = RL_CONTAINER(at, rl_hold, in_scope);
        if (chosen(hold))
            rl_release_automatically(hold);
    }
    rl_scope_unref(scope);
}

static bool is_due(const rl_hold *hold) {
    return hold->release_due;
}

static bool is_dropped(const rl_hold *hold) {
    return hold->dropped;
}

void rl_scope_release_due(rl_scope *scope) {
    if (!scope->commands.unanswered && scope->releases_due) {
        scope->releases_due = false;
        release_where(scope, is_due);
    }
}

void rl_scope_keep_connected(rl_scope *scope, rl_client *client) {
    if (scope && client->rests_left && !rl_list_linked(&client->in_scope))
        rl_list_push(&scope->clients, &client->in_scope);
}

void rl_scope_restart(rl_scope *scope) {
    scope->restarted = true;
    RL_EACH(at, &scope->holds) {
        rl_lease *lease = RL_CONTAINER(at, rl_hold, in_scope)->lease;
        if (lease)
            lease->awaits_reentry = true;
    }
}

void rl_scope_end(rl_scope *scope) {
    for (rl_list *at; (at = rl_list_pop(&scope->clients));)
        rl_client_check_closing(RL_CONTAINER(at, rl_client, in_scope));
    for (rl_list *at; (at = rl_list_pop(&scope->ops));)
        rl_op_abort(RL_CONTAINER(at, rl_op, in_scope), "the request has ended");
    RL_EACH(at, &scope->holds) {
        rl_hold *hold = rl_hold_ref(RL_CONTAINER(at, rl_hold, in_scope));
        rl_list_push(&scope->ended, &hold->in_ended);
        rl_release_automatically(hold);
    }
}

void rl_scope_orphan(rl_scope *scope) {
    scope->orphaned = true;
    release_where(scope, is_dropped);
}
