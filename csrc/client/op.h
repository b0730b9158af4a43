/* An operation: started by C, waited for by the host, and at any moment safe to drop. Primitives know nothing of how it
 * is waited for, and operations may own others. */
#pragma once

#include "base/check.h"
#include "client/client.h"

typedef struct rl_op rl_op;
typedef struct rl_hold rl_hold;
typedef struct rl_handle rl_handle;

/* Every function may be NULL. */
typedef struct rl_op_class {
    /* Undoes what it gained. Runs whenever the operation ends, so perhaps twice, and before its request and step go. */
    void (*stop)(rl_op *op);
    /* The caller has come for the result. False if that had gone stale and the work has begun again. */
    bool (*collect)(rl_op *op);
    void (*destroy)(rl_op *op);
    /* Of one that may end with a hold: releases it if there is one, and clears the pointer. */
    void (*give_back)(rl_hold **hold);
    bool outlasts_close; /* a close does not end it, and waits for it unless it `only_watches` */
    bool only_watches;
} rl_op_class;

/* The first member of each kind of operation. */
struct rl_op {
    const rl_op_class *class;
    rl_client *client;
    rl_handle *handle; /* may be NULL */
    rl_list in_client, in_scope;
    rl_list in_wait; /* for whatever it waits on; unlinked when it ends */
    /* These three are for its own use, and end with it. */
    rl_timer timer;
    rl_request *request;
    rl_op *step;

    enum { RL_STOPS, RL_GOES_ON_IF_SENT, RL_GOES_ON } when_abandoned;
    bool done, admitted;
    bool abandoned;     /* its caller will not come */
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
/* The same, with a reference to the handle. */
void *rl_op_new_on(const rl_op_class *class, size_t size, rl_handle *handle);
/* One that is over already: failed if `error` has a code. */
rl_op *rl_op_settled(rl_client *client, const rl_error *error);
/* For one that will do I/O or wait: counts it as pending, or else fails it and returns false. */
bool rl_op_admit(rl_op *op);
void rl_op_observe(rl_op *op, void (*notify)(void *observer, rl_op *op), void *observer);

/* Each makes its argument the operation's request or step, in place of any other. If that is NULL, for want of memory,
 * the operation fails. */
void rl_op_send(rl_op *op, rl_request *request, void (*answered)(void *op, rl_request *request));
void rl_op_follow(rl_op *op, rl_op *step, void (*done)(void *op, rl_op *step));
/* For the last request or step: ends the operation with that outcome. */
void rl_op_finish_with(void *op, rl_request *request);
void rl_op_finish_as(void *op, rl_op *step);
/* Sends a request, which may be NULL, that only a close waits for. */
void rl_op_send_unobserved(rl_client *client, rl_request *request);

void rl_op_finish(rl_op *op);
void rl_op_fail(rl_op *op, const rl_error *error);
/* True once the result may be read. */
bool rl_op_collect(rl_op *op);
/* Both abandon it, and stop it unless it goes on. The first ends it as `closed`, even if it has a grant that nobody has
 * collected yet. The second clears the pointer. */
void rl_op_abort(rl_op *op, const char *message);
void rl_op_free(rl_op **op);
