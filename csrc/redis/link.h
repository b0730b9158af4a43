/* One pipelined connection to Redis. Replies are matched to commands by their order. A link never reconnects. */
#pragma once

#include "base/map.h"
#include "net/stream.h"
#include "net/thread.h"
#include "redis/resp.h"

#define RL_RUN_ID_SIZE 41

typedef struct rl_link rl_link;

typedef struct rl_answer {
    rl_link *link;
    redisReply *reply; /* NULL if the link closed first. To keep it, set this to NULL. */
    rl_time sent_at;
} rl_answer;

/* Called exactly once for each command. */
typedef void (*rl_answer_fn)(void *owner, rl_answer *answer);

typedef struct rl_expectation {
    rl_answer_fn answered;
    void *owner;
    rl_time sent_at;
} rl_expectation;

/* Kept by replicas.c. */
typedef struct rl_wait {
    /* Requests that the next WAIT will cover, that the one in flight does, and that too few have confirmed. */
    rl_list next, covered, short_of_replicas;
    rl_task sending;
    int asked_for;
    enum { RL_MARK_MADE, RL_MARK_FAILED, RL_MARK_FAILED_TWICE } mark;
    bool in_flight;
    bool covers_all_links; /* as before Redis 7.2 */
} rl_wait;

struct rl_link {
    rl_stream stream;
    rl_reader reader;
    rl_expectation *expected; /* a ring */
    size_t first, count, capacity;
    rl_time heard_at; /* when bytes last arrived; 0 if none have */
    rl_error failure; /* why it closed */
    bool broke;       /* it was not we who closed it */
    rl_task disposal;
    /* True for a reply that answers no command. May be NULL. */
    bool (*pushed)(rl_link *link, const redisReply *reply);
    /* These run before and after the unanswered commands are told. */
    void (*closed)(rl_link *link);
    void (*emptied)(rl_link *link);

    /* The rest belongs to the link's lane. */
    struct rl_lane *lane;
    rl_list in_lane;
    rl_address address;
    rl_time started_at;
    rl_timer expiry;
    bool greeted, retired, role_known, pinged, on_replica;
    char run_id[RL_RUN_ID_SIZE]; /* the server's; empty if it hides that */
    rl_time surveyed_at;
    rl_wait wait;

    /* These belong to its requests. */
    rl_map batches; /* not yet written, by their first key */
    rl_list open_batches;
    size_t load;     /* the bytes of those that are unanswered */
    rl_list backlog; /* those that wait for the load to fall */
    rl_task unloading;
};

rl_link *rl_link_new(void);
/* Returns the buffer to write one command into; NULL if the link is closed or memory is short. */
rl_buffer *rl_link_expect(rl_link *link, rl_answer_fn answered, void *owner);
/* For a command whose reply does not matter. */
void rl_link_ignore(void *owner, rl_answer *answer);
/* Safe to repeat, and from any callback: the memory lasts until the next task runs. */
void rl_link_close(rl_link *link, const rl_error *failure);

static inline bool rl_link_closed(const rl_link *link) {
    return link->failure.code != RL_OK;
}
