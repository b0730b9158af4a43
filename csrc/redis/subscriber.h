/* Pub/sub: keeps each channel that has a listener subscribed on the node that serves it.
 *
 * On a cluster a channel is subscribed both plainly and sharded, since Java may publish either way. */
#pragma once

#include "base/map.h"
#include "redis/node.h"

typedef enum rl_channel_state {
    RL_CHANNEL_PENDING, /* messages may be missed */
    RL_CHANNEL_LIVE,
    RL_CHANNEL_REFUSED,
} rl_channel_state;

typedef struct rl_listener rl_listener;
/* `message` is NULL when the state has changed. Must not start or stop a listener. */
typedef void (*rl_listener_fn)(rl_listener *listener, const rl_slice *message);

struct rl_listener {
    rl_list link;
    struct rl_channel *channel;
    rl_listener_fn heard;
};

typedef struct rl_subscriber {
    rl_map by_name;
    rl_list channels;
    rl_list changed; /* the channels that have gained or lost listeners */
    rl_task update;
    rl_timer heartbeat;
} rl_subscriber;

/* `pinned` is NULL to follow the channel's slot. Without memory the listener reads as refused. */
void rl_listener_start(rl_listener *listener, rl_router *router, rl_slice channel, rl_node *pinned,
                       rl_listener_fn heard);
/* Does nothing to a zeroed listener. */
void rl_listener_stop(rl_listener *listener);
rl_channel_state rl_listener_state(const rl_listener *listener);

/* For the router. */
void rl_subscriber_init(rl_subscriber *subscriber);
void rl_subscriber_close(rl_subscriber *subscriber);
void rl_subscriber_review(rl_subscriber *subscriber);
void rl_subscriber_lost(rl_subscriber *subscriber, const rl_node *node);
/* True while a channel that follows its slot has no link. */
bool rl_subscriber_incomplete(rl_subscriber *subscriber);
