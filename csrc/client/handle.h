/* A handle: a kind, a name and options. It has no owner and does no I/O by itself. */
#pragma once

#include "client/kind.h"

#define RL_MAX_MEMBERS 64

struct rl_handle {
    unsigned refs;
    const rl_kind *kind;
    rl_name *name;
    rl_options options; /* with the client's behind its own, unless it has members */
    int64_t settings[RL_MAX_SETTINGS];
    rl_buffer setting_text; /* of a member whose setting is a list */
    bool setting_ambiguous;
    int64_t last_token;
    size_t count;
    rl_handle *members[]; /* in the order that they are taken in, then again in the order given */
};

/* What a ticket says. Nothing in it is trusted until Redis has found the field, which vouches for all of it. */
typedef struct rl_exported {
    char field[64];
    int64_t token, period_ms;
} rl_exported;

/* What a caller asks of a handle. */
struct rl_demand {
    rl_options options; /* the call's own */
    rl_owner caller;
    struct rl_scope *scope;     /* the caller's, or NULL */
    const rl_exported *resumes; /* NULL unless it brings a ticket */
    const rl_handle *group;     /* to tell of a suspected holder. May be NULL */
    uint32_t count;
    bool once;          /* `try`: refused as busy, not as timeout */
    bool blocking;      /* the Lua state stands still until it ends */
    bool for_others;    /* max_pending has admitted them, and it counts as had only once one of them is served */
    rl_time deadline;   /* of the wait */
    rl_time give_up_at; /* by when it returns, whatever Redis does */
};

#define RL_PERMIT_ID_SIZE 14

/* Room to spell the id of a request, which is never used again. */
typedef struct rl_id {
    char bytes[64];
} rl_id;

static inline rl_client *rl_handle_client(const rl_handle *handle) {
    return handle->name->client;
}

static inline rl_handle *rl_handle_given_member(const rl_handle *group, size_t position) {
    return group->members[group->count + position];
}

/* Has room for `count` members. The caller fills in those and the settings. */
rl_handle *rl_handle_new(rl_client *client, const rl_kind *kind, rl_slice name, const rl_options *options,
                         size_t count);
rl_handle *rl_handle_ref(rl_handle *handle);
void rl_handle_unref(rl_handle *handle);

rl_owner rl_handle_owner(const rl_handle *handle, const rl_options *options, const rl_owner *caller);
/* rl_op_admit, and the check that the name can work on this topology. */
bool rl_handle_admit(const rl_handle *handle, rl_op *op);
uint64_t rl_handle_next_serial(const rl_handle *handle);
rl_slice rl_handle_spell_id(const rl_handle *handle, uint64_t serial, rl_id *space);
/* As above, but text even where the kind's ids are binary. */
rl_slice rl_handle_spell_text_id(const rl_handle *handle, uint64_t serial, rl_id *space);
/* How many of its members a multi or red lock needs. */
size_t rl_handle_quorum(const rl_handle *group);
/* The error for a reply that none of our scripts gives. Returns false. */
bool rl_fail_reply(rl_error *error, const rl_client *client);
