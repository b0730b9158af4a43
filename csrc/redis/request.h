/* One exchange with Redis, carried through routing, redirections, passing errors and lost links until its deadline.
 *
 * A request may be on several links at once: a repeatable one is sent again when a link goes quiet, and the first reply
 * wins. `unanswered` tells its owner whether some copy may still run, or has run unseen. */
#pragma once

#include "protocol/script.h"
#include "protocol/verdict.h"
#include "redis/router.h"

typedef struct rl_request rl_request;

/* The parts of the body of a request that may go in a batch, in their order. */
typedef enum rl_part { RL_SHARED_KEYS, RL_OWN_KEYS, RL_SHARED_WORDS, RL_OWN_WORDS, RL_PARTS } rl_part;

/* Zeroed, the request goes alone. See batch.h. */
typedef struct rl_sharing {
    unsigned work, most; /* its own, and that of a batch */
    struct {
        unsigned bytes, words;
    } ends[RL_PARTS];
    bool reads_value; /* in place of those: only a batch's first is run, and a string answers them all */
} rl_sharing;

/* How Redis keeps what a request takes, which says whether eviction can undo that. */
typedef enum rl_keeping { RL_KEPT_WITH_TTL, RL_KEPT_FOR_GOOD, RL_NEED_NOT_BE_KEPT } rl_keeping;

struct rl_request {
    /* Set between rl_request_new and rl_request_submit. */
    rl_lane_id lane;
    int slot;
    rl_node *pinned;  /* in place of the slot's node */
    rl_time deadline; /* unless `firm`, it moves while Redis is answering the requests ahead */
    bool firm;
    rl_time patience; /* how long a link may be silent before another is tried */
    bool repeatable;  /* a second copy changes nothing more than the first */
    bool harmless;    /* the caller need not care whether it ran */
    bool foreign;     /* runs the caller's code */
    bool impatient;   /* report a passing error, not retry it */
    bool gives_back;  /* others wait for it, so it goes on through an outage even with fail_fast */
    rl_keeping takes; /* RL_NEED_NOT_BE_KEPT if it takes nothing */
    rl_sharing sharing;
    /* True for a reply that replicas must confirm before it is reported. */
    bool (*needs_replicas)(const redisReply *reply);

    /* The outcome: a reply, or an error. */
    redisReply *reply;
    rl_error error;
    rl_spread spread;    /* by the last error reply */
    rl_time sent_at;     /* of the copy that was answered */
    int64_t deadline_ms; /* by Redis's clock, if it carries one */
    unsigned unanswered;
    bool ran; /* some reply came that was no plain "did not run" */

    /* Private. */
    rl_router *router;
    rl_script *script;
    rl_buffer body;
    size_t words, keys, deadline_at, first_key_end;
    void (*done)(void *owner, rl_request *request);
    void *owner;
    unsigned refs, retries, redirections;
    enum { RL_REQUEST_NEW, RL_REQUEST_WAITING, RL_REQUEST_SENT, RL_REQUEST_CONFIRMING, RL_REQUEST_OVER } state;
    rl_list queued;   /* in the router's waiting list, or one of a link's */
    rl_lane *awaited; /* the lane it last needed; NULL if it had no route */
    rl_link *link;    /* carrying the latest copy, or having it in its backlog */
    rl_node *asked;   /* named by ASK */
    rl_time not_before;
    bool send_source, was_sent;
    bool sent_source;           /* with its latest copy */
    bool borrows;               /* its lane is not its own */
    unsigned refused_from_look; /* for survey.c */
    bool overdue;               /* it has waited for a link for longer than its patience */
    rl_timer timer;
    rl_task completion;
};

/* `script` is NULL for a plain command. Returns NULL without memory; the functions below accept that. */
rl_request *rl_request_new(rl_router *router, rl_script *script);
void rl_request_key(rl_request *request, rl_slice key);
void rl_request_word(rl_request *request, rl_slice word);
void rl_request_number(rl_request *request, int64_t number);
/* Adds the deadline, by Redis's clock, as an argument. It is filled in when the first copy is sent. */
void rl_request_deadline(rl_request *request);

static inline void rl_request_end_part(rl_request *request, rl_part part) {
    request->sharing.ends[part].bytes = (unsigned)request->body.size;
    request->sharing.ends[part].words = (unsigned)request->words;
}

/* Gives a new request the deadline and the doubt of a finished one with the same id. Returns the new one. */
rl_request *rl_request_succeed(rl_request *request, const rl_request *finished);

/* For a request that replicas confirm only with confirm = "all". */
void rl_request_confirm_if_all(rl_request *request);

/* `done` runs once, as a task, unless the request is dropped first. */
void rl_request_submit(rl_request *request, void (*done)(void *owner, rl_request *request), void *owner);
/* Lets go of a request in any state and clears the pointer. Copies already sent may still run. */
void rl_request_drop(rl_request **request);
/* Why a request is not done yet. */
rl_error rl_request_explain(const rl_request *request);
/* With fail_fast: why the server that it waits for is known to be down. Else NULL. */
const rl_error *rl_request_outage(const rl_request *request);

/* For the router and replicas.c. */
void rl_request_resume(rl_request *request);
void rl_request_fail(rl_request *request, const rl_error *error);
void rl_request_finish(rl_request *request);
/* It has its reply and expects nothing more of its link. It fails for this reason, unless it is finished in time. */
void rl_request_hold(rl_request *request, const rl_error *why);
/* Empty if it has none. */
rl_slice rl_request_last_key(const rl_request *request);
/* The link that carried it is gone or doubtful: sends it again if that is safe. */
void rl_request_recover(rl_request *request, const rl_link *link, const rl_error *why);

/* For batch.c. Each copy of a request ends with one of the last two. */
rl_buffer *rl_request_begin_copy(const rl_request *request, rl_link *link, rl_answer_fn answered, void *owner);
void rl_script_write_call(rl_buffer *output, rl_script *script, bool whole, size_t keys, size_t words);
void rl_request_answer(void *request, rl_answer *answer);
void rl_request_unsend(rl_request *request, rl_link *link);
/* A link's `unloading`: sends its backlog as far as there is room, or elsewhere if the link is out of use. */
void rl_requests_unload(rl_task *unloading);
