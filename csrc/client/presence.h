/* A client's presence on one node: a subscription of its own, and the heartbeat that asks whether Redis still sees it.
 *
 * Each connection has a new generation, and with it a new channel, so that being subscribed now means having been
 * subscribed all along. Only Redis's word ends a generation, never silence. It runs on the background loop. */
#pragma once

#include "client/client.h"

typedef struct rl_server_id {
    char text[96];
} rl_server_id;

typedef enum rl_presence_state {
    RL_PRESENCE_OPENING,
    RL_PRESENCE_READY,   /* a script on `server` has seen this generation's channel */
    RL_PRESENCE_REFUSED, /* by an ACL, or by a server that cannot show it */
} rl_presence_state;

typedef struct rl_presence_user rl_presence_user;
struct rl_presence_user {
    rl_list link;
    struct rl_presence *presence;
    /* The state has changed. When it stops being ready, the generation and `seen_at` are still the old ones. */
    void (*changed)(rl_presence_user *user);
};

/* Lasts until the client's router closes. */
typedef struct rl_presence {
    rl_list in_client, users;
    rl_client *client;
    rl_node *node;
    rl_presence_state state;
    uint64_t generation;
    rl_server_id server;
    rl_time seen_at; /* when the last heartbeat that saw the channel was sent */

    rl_link *link;
    bool subscribed;
    unsigned failures; /* generations in a row that were never seen */
    rl_time window;    /* the shortest among its users */
    rl_time used_at, asked_at;
    rl_request *heartbeat;
    rl_timer timer;
} rl_presence;

/* These start it if need be. NULL while there is no node, or without memory. */
rl_presence *rl_presence_on(rl_client *client, rl_node *node);
rl_presence *rl_presence_for(rl_client *client, int slot);
/* Heartbeats go on, four to a window, while it has users. Joining leaves any other. */
void rl_presence_join(rl_presence *presence, rl_presence_user *user, rl_time window);
void rl_presence_leave(rl_presence_user *user);
/* Room for a channel's name. */
#define RL_PRESENCE_CHANNEL_SIZE (RL_MAX_PREFIX + 96)
rl_slice rl_presence_channel(const rl_client *client, uint64_t generation, char *space);

/* The router's links have changed. */
void rl_presences_review(rl_client *client);
/* Call before the router closes. */
void rl_presences_close(rl_client *client);

/* Told whenever something in this process may have made a suspended hold valid. Unlink it to stop. */
typedef struct rl_proof_watcher {
    rl_list link;
    void (*proved)(struct rl_proof_watcher *watcher);
} rl_proof_watcher;

void rl_watch_proofs(rl_proof_watcher *watcher, void (*proved)(rl_proof_watcher *));
void rl_announce_proof(void);
