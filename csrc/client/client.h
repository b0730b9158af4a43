/* A client: its settings, its identity, and everything that it has going on. */
#pragma once

#include "client/options.h"
#include "client/stats.h"
#include "redis/request.h"

#define RL_MAX_PREFIX 1024
#define RL_MAX_LABEL 256
#define RL_LABELLED_UUID_VERSION 8
#define RL_UUID_SIZE 36

/* One Lua state's clients, and the loop that they share. */
typedef struct rl_client_set {
    rl_list link, clients;
    rl_loop *loop;
} rl_client_set;

typedef struct rl_settings {
    rl_config config;
    rl_options options;
    char prefix[RL_MAX_PREFIX], label[RL_MAX_LABEL];
    size_t prefix_size, label_size, max_pending;
} rl_settings;

struct rl_client;

/* The state of client/registration.h. */
typedef struct rl_registration {
    void (*begin)(struct rl_client *client); /* on every use; NULL without a label */
    rl_request *request;
    rl_timer renewal;
    bool begun, stored;
} rl_registration;

/* The first member of what a primitive remembers for as long as the client lives. */
typedef struct rl_memory {
    struct rl_memory *next;
    void (*connected)(struct rl_memory *memory, bool again);
    void (*destroy)(struct rl_memory *memory);
} rl_memory;

typedef struct rl_client {
    unsigned refs;
    rl_client_set *set; /* NULL once that is closed */
    rl_list in_set;
    rl_settings settings;
    rl_router router;
    enum { RL_CLIENT_OPEN, RL_CLIENT_CLOSING, RL_CLIENT_CLOSED } state;
    bool hides_commands; /* its server has refused COMMAND INFO */
    rl_timer closing;
    rl_list closers;
    rl_task tidying;
    void (*tidy)(rl_task *tidying); /* frees a client that nothing refers to, ends a close, and begins a rest */

    /* To rest is to drop all connections, once idle and in no scope's list. The next call makes new ones. */
    unsigned rests_left;
    rl_list in_scope;

    /* Drawn on first use, and again in a forked child. */
    bool identified;
    char uuid[RL_UUID_SIZE];
    unsigned char random[16];
    uint64_t serial;
    rl_registration registration;

    rl_map names, holders, permits, updates;
    rl_list ops, leases, wait_queues, presences;
    size_t op_count, ops_before_close, presence_users;
    size_t pending; /* what max_pending limits */
    rl_stats stats;
    rl_memory *memories;

    /* The watchdog's. */
    rl_heap schedule;
    rl_timer watchdog;
    bool gathering; /* between two rounds of one sweep */
    bool slots_matter;

    /* For red locks: the server's run id, and when it last kept the others waiting. */
    rl_request *identity_request;
    rl_time identity_first_asked, lagged_at;
    char identity[41];
    bool identity_settled;
} rl_client;

rl_client *rl_client_ref(rl_client *client);
void rl_client_unref(rl_client *client);

/* Draws the uuid if there is none yet. No I/O. */
bool rl_client_identify(rl_client *client, rl_error *error);
/* Gets the thread, the loop and the router ready for I/O, on first use and after a fork. */
bool rl_client_prepare(rl_client *client, rl_error *error);
/* Call when an operation or a lease has ended. */
void rl_client_check_closing(rl_client *client);
