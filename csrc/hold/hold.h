/* A hold is one successful acquire. Re-entries are holds on one lease; a multi or red lock's hold is made of others. */
#pragma once

#include "hold/holder.h"
#include "hold/lease.h"
#include "hold/scope.h"

typedef enum rl_ending { RL_UNRELEASED, RL_RELEASED, RL_RELEASED_AUTOMATICALLY } rl_ending;

/* Whether a hold lasted until it was given up. */
typedef enum rl_hold_verdict {
    RL_HOLD_NOT_ENDED,
    RL_HOLD_ENDED,
    RL_HOLD_TAKEN_BACK, /* for its owner, who may not have been done */
    RL_HOLD_WAS_LOST,
    RL_HOLD_IN_DOUBT,
} rl_hold_verdict;

/* For a kind that keeps a value: what a commit has kept, or why that is not known. */
typedef struct rl_kept {
    rl_error error;
    size_t size;
    char bytes[];
} rl_kept;

typedef struct rl_member {
    rl_hold *hold;
    rl_op *straggler; /* of a red lock: still trying for the hold */
} rl_member;

/* An unreleased hold owns a reference to itself. */
struct rl_hold {
    unsigned refs;
    rl_ending ending;
    rl_hold_verdict verdict;
    rl_handle *handle;
    rl_lease *lease; /* NULL if it has members */
    rl_hold *group;  /* the hold that this is a member of */
    rl_owner owner;
    rl_holder *holder; /* of a lock, until it is released */
    const char *loss;  /* with RL_HOLD_WAS_LOST */
    rl_kept *kept;
    rl_time claimed_at; /* when its caller took it; 0 before, and for a member */
    rl_scope *scope;
    bool dropped; /* the program can no longer reach it */
    bool release_due;
    bool lent;       /* to the function that its Lua state is running */
    bool committing; /* a request that may release it is unanswered */
    rl_list in_name, in_holder, in_lease, in_scope, in_lost, in_ended;
    rl_list watchers; /* see await.h */
    rl_member members[];
};

/* Returns a second reference, for the caller. */
rl_hold *rl_hold_new(rl_handle *handle, rl_lease *lease, const rl_owner *owner);
rl_hold *rl_hold_ref(rl_hold *hold);
void rl_hold_unref(rl_hold *hold);

/* The caller takes the hold: from here it is counted, and lives as long as the scope. */
void rl_hold_claim(rl_hold *hold, rl_scope *scope);
/* A caller has had it, so its release is no undo. */
void rl_hold_claim_leases(rl_hold *hold);
/* True if no other hold shares its lease. */
bool rl_hold_is_last(const rl_hold *hold);
/* For ending.c: takes it out of every list. */
void rl_hold_retire(rl_hold *hold, rl_ending ending);
bool rl_hold_outlives_owner(const rl_hold *hold);

/* Neither lost nor released, though it may be suspended. */
bool rl_hold_alive(const rl_hold *hold);
/* 0 unless it is held. */
rl_time rl_hold_valid_until(const rl_hold *hold);
/* The same, but for an unanswered commit. */
rl_time rl_hold_backed_until(const rl_hold *hold);

typedef enum rl_hold_state { RL_HELD, RL_SUSPENDED, RL_HOLD_LOST, RL_HOLD_RELEASED } rl_hold_state;

rl_hold_state rl_hold_state_of(const rl_hold *hold);
/* Why it is suspended or lost, or else NULL. It lasts as long as the hold. */
const char *rl_hold_reason(const rl_hold *hold);
/* The error for using a hold that is not alive: `not_owner` after a release, else `lost`. */
void rl_hold_explain(const rl_hold *hold, rl_error *error);
void rl_hold_explain_loss(const rl_hold *hold, rl_error *error);
/* In place of an operation on a member that a group does not hold. */
rl_op *rl_member_missing(rl_client *client);

/* Loses it if it has run out, as the watchdog is about to. */
void rl_hold_notice_loss(rl_hold *hold);
/* One whose commit is unanswered stays suspended, since Redis may have run that in time. */
void rl_hold_lose(rl_hold *hold, const char *reason);
/* Only the verdict, for one that has been given up. */
void rl_hold_record_loss(rl_hold *hold, const char *reason);
void rl_holds_lose(rl_lease *lease);
/* For a request that removes them: the holders in this list of a name stop before anyone else can be granted. */
void rl_holds_disown(rl_list *holds, const char *reason);

typedef enum rl_search { RL_FIND_ALIVE, RL_FIND_RELEASABLE } rl_search;

/* The owner's latest such hold of this kind on the name. */
rl_hold *rl_hold_find(rl_name *name, const rl_kind *kind, const rl_owner *owner, rl_search search);
size_t rl_hold_count(const rl_handle *handle, const rl_owner *owner);

/* The first member of an operation that waits for a hold's state to change. */
typedef struct rl_hold_watcher {
    rl_op op;
    void (*changed)(struct rl_hold_watcher *watcher);
} rl_hold_watcher;

void rl_hold_tell_watchers(rl_hold *hold);
