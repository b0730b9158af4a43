/* The seam between Lua and operations.
 *
 * A starter's first argument is the caller's site, or nil for one that simply blocks. It checks its arguments, starts
 * an operation between rl_call_begin and rl_call_end, and returns either the results or `pending, operation, ticket`.
 * The Lua side then waits, and calls `resume`, which returns the same way. */
#pragma once

#include "binding/arguments.h"
#include "hold/hold.h"

typedef struct rl_operation rl_operation;

/* The userdata that owns an operation. */
struct rl_operation {
    rl_op *op;
    /* Pushes the results of a success. */
    int (*push)(lua_State *L, rl_operation *operation);
    /* May be NULL. Pushes more results after those of a failure. */
    int (*push_more)(lua_State *L, rl_operation *operation);
    /* May be NULL. Runs inside the mutex when the outcome is collected. */
    void (*settle)(rl_operation *operation);
    bool endless; /* a wait without a limit, which ends as closed when the host shuts down */
    /* Owned, for the use of those two. */
    rl_hold *grant, *subject;
    rl_handle *handle;
    const rl_method *method;
    rl_buffer note;
};

typedef enum rl_mode { RL_BLOCKS, RL_YIELDS, RL_CANNOT_WAIT } rl_mode;

/* What the host's adapter has said about the caller. The Lua side keeps one for each answer. */
typedef struct rl_site {
    rl_mode mode;
    char host[64], phase[64]; /* only nginx has phases */
} rl_site;

typedef struct rl_call {
    lua_State *L;
    rl_state *state;
    const rl_site *site;
    rl_mode mode;                     /* the site's, unless a C call stands in the way of yielding */
    struct rl_request_scope *request; /* in an nginx request that has one */
    bool in_request;
    rl_scope *scope; /* NULL where a request cannot have one */
    rl_operation *operation;
    int operation_at; /* on the stack */
} rl_call;

/* Takes the site off the stack, so that self is argument 1. */
rl_call rl_call_open(lua_State *L);
/* Takes the mutex. */
void rl_call_begin(rl_call *call, int (*push)(lua_State *, rl_operation *));
/* For a call that needs an answer: true, with the results pushed, if it cannot wait for one. */
bool rl_call_refused(rl_call *call, rl_client *client);
/* Lets the mutex go. Where it cannot wait, the operation is left to finish by itself and the result is true. */
int rl_call_end(rl_call *call, rl_op *op);

#define RL_REFUSED 3

int rl_push_true(lua_State *L, rl_operation *operation);
int rl_push_unexpected(lua_State *L, const rl_op *op);

/* Lets a hook that a signal handler has set run, as Ctrl-C's does. False, with the error pushed, if it raised. */
bool rl_run_hooks(lua_State *L);
bool rl_can_yield(lua_State *L);

void rl_push_pending_mark(lua_State *L);
