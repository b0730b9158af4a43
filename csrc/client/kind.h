/* The declaration of a primitive: its name, keys, channel, scripts and methods, and how its waiters behave.
 * docs/architecture.md says what each script must do. */
#pragma once

#include "client/keys.h"
#include "client/method.h"

typedef struct rl_demand rl_demand;

typedef enum rl_grant {
    RL_GRANTS_NOTHING, /* it is not acquired */
    RL_GRANTS_HOLD,    /* leased, renewed and released */
    RL_GRANTS_PERMIT,  /* consumed: it is given back only if its caller never learned of it */
    RL_GRANTS_PASSAGE, /* only leave to go on, so there is nothing to undo */
} rl_grant;

typedef enum rl_queueing {
    RL_QUEUE_NONE,
    RL_QUEUE_ALWAYS,     /* a waiter is entered in Redis from its first request */
    RL_QUEUE_ONCE_HEARD, /* it is entered once it can hear a hand-off */
} rl_queueing;

typedef enum rl_grouping { RL_ONE_NAME, RL_ALL_MEMBERS, RL_MOST_MEMBERS } rl_grouping;

/* The slots of a handle's settings. A primitive numbers its own from RL_OWN_SETTING. */
enum { RL_FENCED, RL_POLL, RL_REFUSES_REENTRY, RL_OWN_SETTING, RL_MAX_SETTINGS = RL_OWN_SETTING + 4 };

/* The values of RL_FENCED. */
enum { RL_NO_TOKENS, RL_COUNTED_TOKENS, RL_CLOCK_TOKENS };

struct rl_lease;
struct rl_waiter;

/* How a release gives its lease to a waiter of the same client. */
typedef struct rl_passing {
    void (*begin_run)(const struct rl_waiter *waiter);       /* Redis has granted its lease */
    rl_time (*expected_for)(const struct rl_waiter *waiter); /* how long it may yet be passed one; 0 if it should ask */
    bool (*is_ready)(const struct rl_lease *lease);          /* one can have it now */
    bool (*pass)(struct rl_lease *lease);                    /* once it has no holds. False without memory */
    void (*end_run)(struct rl_lease *lease); /* none will have it, so those who counted on it ask Redis */
} rl_passing;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are few, and the fields are grouped by meaning */
struct rl_kind {
    const char *name;
    const char *maker; /* the client's method that makes a handle; for a group, the module's function. May be NULL */
    const rl_interface *interface;
    const rl_parameter *settings; /* the handle's own options. May be NULL */
    const rl_key *const *keys;    /* besides the name and the record. Ends with NULL, or is NULL */
    const rl_key *channel;        /* NULL if waiters only sleep for as long as a refusal says */
    /* A mistake in the settings that their parameters cannot express, or NULL. May be NULL. */
    const char *(*objection)(const rl_value *settings);
    /* The kind that a handle with these settings really is. It has the same interface. May be NULL. */
    const rl_kind *(*variant)(const rl_value *settings);

    rl_grant grant;
    /* Starts the operation that ends with a grant. */
    rl_op *(*contend)(rl_handle *handle, const rl_demand *demand);
    rl_own_script *acquire, *withdraw;
    rl_own_script *attempt; /* in place of `acquire` for a request that does not queue. May be NULL */
    unsigned attempt_batch; /* if not 0: so many attempts that are ready together share that script as its items */
    rl_keeping keeping;

    /* Of a group. `combine` returns NULL with an error for members that cannot be combined. */
    const rl_interface *members;
    /* If not NULL, each member is given as { handle, value }. `combine` then gives the group handles of its own, and
     * each gets its value as this setting. */
    const rl_parameter *member_setting;
    rl_grouping grouping;
    rl_handle *(*combine)(const rl_kind *kind, rl_handle *const *members, size_t count, rl_error *error);
    void (*on_suspicion)(const rl_handle *group); /* of a member's holder, if the group has asked for that */

    /* Of holds. */
    rl_own_script *renew, *commit, *inspect, *force;
    rl_own_script *export, *resume, *store; /* may be NULL, like `passing` */
    const rl_passing *passing;
    const rl_key *held_in; /* the key that shows a hold */
    const char *id_suffix; /* may be NULL */
    bool permit_ids;
    bool is_lock;                   /* has an owner, who may re-enter */
    const rl_kind *reader, *writer; /* a write lock's other side, and a read lock's */
    rl_time trust;                  /* if not 0: others may cut the TTL to this at any time */

    /* Of waiters. */
    bool shared;      /* one grant need not refuse the next, so every newcomer asks */
    bool hands_off;   /* a release serves the queue of wait/lib/hand_off.lua */
    bool tells_retry; /* `busy` and `timeout` also say when it is worth asking again */
    rl_queueing queueing;
    const rl_key *personal_channel; /* in place of the channel, with the waiter's id */
    unsigned seats;                 /* how many of a client's waiters on one name wait in Redis */
    rl_time recheck;                /* how long a waiter trusts the silence of its channel */
};

static inline bool rl_kind_is_exclusive(const rl_kind *kind) {
    return kind->is_lock && !kind->writer;
}
