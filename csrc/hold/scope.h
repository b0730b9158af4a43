/* A scope is what holds and operations live no longer than: a request, or a coroutine. */
#pragma once

#include "hold/lease.h"

typedef struct rl_scope {
    unsigned refs;
    uint64_t id;
    bool orphaned; /* its coroutine is gone: a hold lasts only while someone has it */
    bool restarted;
    rl_list ops, holds;
    rl_list clients; /* that will rest when it ends */
    rl_list lost;    /* lost and unreleased; only the latest are kept */
    size_t lost_count;
    rl_task forgetting;
    rl_list ended; /* released when the request ended, for a log phase that releases them again */

    rl_commands commands;
    bool releases_due; /* automatic ones, which wait for those */
} rl_scope;

rl_scope *rl_scope_new(void);
rl_scope *rl_scope_ref(rl_scope *scope);
void rl_scope_unref(rl_scope *scope);

void rl_scope_add_hold(rl_scope *scope, rl_hold *hold);
void rl_scope_remove_hold(rl_hold *hold);
void rl_scope_note_loss(rl_hold *hold);
/* Makes the automatic releases that waited for its commands, if those are answered. */
void rl_scope_release_due(rl_scope *scope);

/* Puts off a client's rest, if it has any left, until the scope ends. `scope` may be NULL. */
void rl_scope_keep_connected(rl_scope *scope, rl_client *client);
/* The request's handlers are about to run again, and will ask again for the permits that they hold. */
void rl_scope_restart(rl_scope *scope);
/* The request is over: cancels its operations and releases its holds. */
void rl_scope_end(rl_scope *scope);
void rl_scope_orphan(rl_scope *scope);
