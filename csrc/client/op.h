/* An operation: started by C, waited for by the host, and at any moment safe to cancel. Primitives know nothing of how
 * it is waited for, and operations may own others. */
#pragma once

#include "client/client.h"

typedef struct rl_op rl_op;
typedef struct rl_hold rl_hold;

/* Every function may be NULL. */
typedef struct rl_op_class {
    /* Stops the work and undoes what it gained. Runs when the operation ends in any way, so it may run twice. */
    void (*stop)(rl_op *op);
    /* The caller has come for the result. False if that had gone stale and the work has begun again. */
    bool (*collect)(rl_op *op);
    void (*destroy)(rl_op *op);
    /* Of one that may end with a hold: releases it if there is one, and clears the pointer. */
    void (*give_back)(rl_hold **hold);
    bool outlasts_close;
} rl_op_class;

/* The first member of each kind of operation. */
struct rl_op {
    const rl_op_class *class;
    rl_client *client;
    rl_list in_client, in_scope;
    rl_list in_wait; /* for whatever it waits on; unlinked when it ends */
    rl_timer timer;  /* for its own use; stopped when it ends */
    bool done, admitted;
    bool awaits_caller; /* though it is done, others wait until its caller comes */
    bool unlimited;     /* by max_pending: refusing it would only keep others waiting */

    /* Runs as a task once it is done. */
    void (*notify)(void *observer, rl_op *op);
    void *observer;
    rl_task notification;
    int ticket; /* the observer's */

    rl_error error;
    redisReply *reply; /* of an acquire: the value that it found, in place of a grant */
    rl_hold *hold;     /* released with the operation unless it is taken */
};

/* Zeroed. NULL without memory, as from every function that starts one. */
void *rl_op_new(const rl_op_class *class, size_t size, rl_client *client);
/* One that is over already: failed if `error` has a code. */
rl_op *rl_op_settled(rl_client *client, const rl_error *error);
/* For one that will do I/O or wait: counts it as pending, or else fails it and returns false. */
bool rl_op_admit(rl_op *op);
void rl_op_observe(rl_op *op, void (*notify)(void *observer, rl_op *op), void *observer);

void rl_op_finish(rl_op *op);
void rl_op_fail(rl_op *op, const rl_error *error);
/* Makes `step` the operation in `*slot`, in place of any other, and has `done` told of its end with `op` as the
 * observer. Fails `op` if `step` is NULL. */
void rl_op_follow(rl_op *op, rl_op **slot, rl_op *step, void (*done)(void *op, rl_op *step));
/* A `done` for the last step: ends the operation with that step's outcome. */
void rl_op_finish_as(void *op, rl_op *step);
/* Ends it as `closed`, even if it has a grant that nobody has collected yet. */
void rl_op_abort(rl_op *op, const char *message);
/* True once the result may be read. */
bool rl_op_collect(rl_op *op);
/* Cancels it if need be, and clears the pointer. */
void rl_op_free(rl_op **op);
