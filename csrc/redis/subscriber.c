#include "redis/subscriber.h"

#include "protocol/verdict.h"
#include "redis/router.h"

#include <stdlib.h>

#define HEARTBEAT_INTERVAL RL_SECOND

typedef struct rl_channel {
    rl_map_entry entry;
    rl_list link, changed, listeners;
    rl_router *router;
    rl_node *pinned;
    rl_node *node; /* whose link was sent the subscription */
    int slot;
    rl_channel_state state;
    unsigned unanswered; /* the channel changes only while this is 0, and outlives its commands */
    bool plain, sharded; /* confirmed */
    char key[];          /* the pinned node's address in memory, then the name */
} rl_channel;

static rl_slice name_of(const rl_channel *channel) {
    return rl_slice_from(channel->entry.key, sizeof(rl_node *));
}

static rl_channel *find(rl_subscriber *subscriber, rl_node *pinned, rl_slice name, rl_buffer *key) {
    rl_buffer_append(key, (rl_slice){(const char *)&pinned, sizeof(rl_node *)});
    rl_buffer_append(key, name);
    rl_map_entry *entry = key->failed ? NULL : rl_map_find(&subscriber->by_name, rl_buffer_slice(key));
    return entry ? RL_CONTAINER(entry, rl_channel, entry) : NULL;
}

static void tell(rl_channel *channel, const rl_slice *message) {
    RL_EACH(at, &channel->listeners) {
        rl_listener *listener = RL_CONTAINER(at, rl_listener, link);
        listener->heard(listener, message);
    }
}

static void set_state(rl_channel *channel, rl_channel_state state) {
    if (channel->state == state)
        return;
    channel->state = state;
    tell(channel, NULL);
}

static void update_changed(rl_task *task);

static void mark_changed(rl_channel *channel) {
    rl_subscriber *subscriber = &channel->router->subscriber;
    rl_list_push(&subscriber->changed, &channel->changed);
    rl_task_post(&subscriber->update, update_changed);
}

static void drop_link(rl_link *link, const char *why) {
    rl_error error;
    rl_fail_passing(&error, RL_UNAVAILABLE, "%s", why);
    rl_link_close(link, &error);
}

static bool on_push(rl_link *link, const redisReply *reply) {
    rl_node *node = link->lane->node;
    rl_slice kind = rl_reply_text(rl_reply_at(reply, 0)), message = rl_reply_text(rl_reply_at(reply, 2));
    if (!rl_slice_is(kind, "message") && !rl_slice_is(kind, "smessage"))
        return false;
    rl_buffer key = {0};
    rl_channel *channel =
        find(&node->router->subscriber, node->sentinel ? node : NULL, rl_reply_text(rl_reply_at(reply, 1)), &key);
    rl_buffer_free(&key);
    if (channel)
        tell(channel, &message);
    return true;
}

/* A server ends a sharded subscription by itself when the slot moves. That reply fits no command, and costs the
 * link. */
static bool fits(const rl_channel *channel, const redisReply *reply) {
    rl_slice kind = rl_reply_text(rl_reply_at(reply, 0));
    return rl_slice_contains(kind, "unsubscribe") == (channel->node == NULL) &&
           rl_slice_equal(rl_reply_text(rl_reply_at(reply, 1)), name_of(channel));
}

static void on_acknowledged(void *owner, rl_answer *answer) {
    rl_channel *channel = owner;
    const redisReply *reply = answer->reply;
    rl_link *link = answer->link;
    channel->unanswered--;
    if (rl_reply_is(reply, REDIS_REPLY_ERROR)) {
        if (rl_verdict_of(rl_reply_text(reply), false, &link->lane->node->endpoint).ruling != RL_RULING_FINAL) {
            drop_link(link, "the subscription was turned away");
            rl_lane_pause(link->lane);
        }
    } else if (reply && !fits(channel, reply)) {
        drop_link(link, "the server ended a subscription");
    } else if (reply && channel->node) {
        *(rl_slice_is(rl_reply_text(reply->element[0]), "subscribe") ? &channel->plain : &channel->sharded) = true;
    }
    if (channel->unanswered)
        return;
    if (channel->node)
        set_state(channel, channel->plain || channel->sharded ? RL_CHANNEL_LIVE : RL_CHANNEL_REFUSED);
    mark_changed(channel);
}

static void send_command(rl_channel *channel, rl_link *link, const char *command) {
    rl_buffer *output = rl_link_expect(link, on_acknowledged, channel);
    if (!output)
        return;
    channel->unanswered++;
    RL_RESP_COMMAND(output, rl_text(command), name_of(channel));
}

static void forget_subscription(rl_channel *channel) {
    channel->node = NULL;
    channel->plain = channel->sharded = false;
    set_state(channel, RL_CHANNEL_PENDING);
}

static void unsubscribe(rl_channel *channel) {
    rl_link *link = channel->node->lanes[RL_LANE_MESSAGES].ready;
    if (channel->plain)
        send_command(channel, link, "UNSUBSCRIBE");
    if (channel->sharded)
        send_command(channel, link, "SUNSUBSCRIBE");
    forget_subscription(channel);
}

static void destroy(rl_channel *channel) {
    rl_map_remove(&channel->router->subscriber.by_name, &channel->entry);
    rl_list_remove(&channel->link);
    rl_list_remove(&channel->changed);
    RL_EACH(at, &channel->listeners) {
        RL_CONTAINER(at, rl_listener, link)->channel = NULL;
        rl_list_remove(at);
    }
    free(channel);
}

static rl_node *home_of(rl_channel *channel) {
    return channel->pinned ? channel->pinned : rl_router_route(channel->router, channel->slot);
}

static void update(rl_channel *channel) {
    bool wanted = !rl_list_empty(&channel->listeners);
    rl_node *home = wanted ? home_of(channel) : NULL;
    if (!channel->unanswered && channel->node && channel->node != home)
        unsubscribe(channel);
    if (channel->unanswered || channel->node)
        return;
    rl_link *link = home ? rl_lane_link(&home->lanes[RL_LANE_MESSAGES]) : NULL;
    if (link) {
        link->pushed = on_push;
        channel->node = home;
        send_command(channel, link, "SUBSCRIBE");
        if (rl_router_sharded(channel->router))
            send_command(channel, link, "SSUBSCRIBE");
    } else if (!wanted) {
        destroy(channel);
    }
}

static void update_changed(rl_task *task) {
    rl_subscriber *subscriber = RL_CONTAINER(task, rl_subscriber, update);
    for (rl_list *at; (at = rl_list_pop(&subscriber->changed));)
        update(RL_CONTAINER(at, rl_channel, changed));
}

static void on_pong(void *owner, rl_answer *answer) {
    (void)owner;
    if (rl_slice_contains(rl_reply_text(rl_reply_at(answer->reply, 0)), "subscribe"))
        drop_link(answer->link, "the server ended a subscription");
}

static void check_pulse(rl_link *link, rl_time now, rl_time patience) {
    if (link->count && now - rl_max(link->heard_at, link->expected[link->first].sent_at) >= patience) {
        drop_link(link, "no answer in time");
    } else if (link->count == 0 && now - link->heard_at >= HEARTBEAT_INTERVAL / 2) {
        rl_buffer *output = rl_link_expect(link, on_pong, NULL);
        if (output)
            RL_RESP_COMMAND(output, rl_text("PING"));
    }
}

static void on_heartbeat(rl_timer *timer) {
    rl_router *router = RL_CONTAINER(timer, rl_router, subscriber.heartbeat);
    if (rl_list_empty(&router->subscriber.channels))
        return;
    rl_time now = rl_now(), patience = router->config->io_timeout / 4;
    RL_EACH(at, &router->nodes) {
        rl_lane *lane = &RL_CONTAINER(at, rl_node, in_router)->lanes[RL_LANE_MESSAGES];
        if (lane->ready)
            check_pulse(lane->ready, now, patience);
        else if (!rl_list_empty(&lane->links))
            rl_lane_hurry(lane, HEARTBEAT_INTERVAL);
    }
    rl_timer_set(timer, now + HEARTBEAT_INTERVAL, on_heartbeat);
}

static rl_channel *create(rl_router *router, rl_node *pinned, const rl_buffer *key) {
    rl_subscriber *subscriber = &router->subscriber;
    rl_channel *channel = key->failed ? NULL : calloc(1, sizeof *channel + key->size);
    if (!channel)
        return NULL;
    memcpy(channel->key, key->data, key->size);
    rl_map_add(&subscriber->by_name, &channel->entry, (rl_slice){channel->key, key->size});
    rl_list_push(&subscriber->channels, &channel->link);
    rl_list_init(&channel->listeners);
    channel->router = router;
    channel->pinned = pinned;
    channel->slot = rl_slot_of(name_of(channel));
    if (!rl_timer_armed(&subscriber->heartbeat))
        rl_timer_set(&subscriber->heartbeat, rl_now() + HEARTBEAT_INTERVAL, on_heartbeat);
    return channel;
}

void rl_listener_start(rl_listener *listener, rl_router *router, rl_slice name, rl_node *pinned, rl_listener_fn heard) {
    if (!router->open)
        return;
    rl_buffer key = {0};
    rl_channel *channel = find(&router->subscriber, pinned, name, &key);
    listener->channel = channel ? channel : create(router, pinned, &key);
    listener->heard = heard;
    rl_buffer_free(&key);
    if (!listener->channel)
        return;
    rl_list_push(&listener->channel->listeners, &listener->link);
    mark_changed(listener->channel);
}

void rl_listener_stop(rl_listener *listener) {
    if (!listener->channel)
        return;
    rl_list_remove(&listener->link);
    mark_changed(listener->channel);
    listener->channel = NULL;
}

rl_channel_state rl_listener_state(const rl_listener *listener) {
    return listener->channel ? listener->channel->state : RL_CHANNEL_REFUSED;
}

void rl_subscriber_init(rl_subscriber *subscriber) {
    rl_list_init(&subscriber->channels);
    rl_list_init(&subscriber->changed);
}

void rl_subscriber_close(rl_subscriber *subscriber) {
    RL_EACH(at, &subscriber->channels)
        destroy(RL_CONTAINER(at, rl_channel, link));
    rl_task_cancel(&subscriber->update);
    rl_timer_stop(&subscriber->heartbeat);
}

void rl_subscriber_review(rl_subscriber *subscriber) {
    RL_EACH(at, &subscriber->channels)
        mark_changed(RL_CONTAINER(at, rl_channel, link));
}

void rl_subscriber_lost(rl_subscriber *subscriber, const rl_node *node) {
    RL_EACH(at, &subscriber->channels) {
        rl_channel *channel = RL_CONTAINER(at, rl_channel, link);
        if (channel->node == node)
            forget_subscription(channel);
    }
}

bool rl_subscriber_incomplete(rl_subscriber *subscriber) {
    RL_EACH(at, &subscriber->channels) {
        const rl_channel *channel = RL_CONTAINER(at, rl_channel, link);
        if (!channel->pinned && !channel->node)
            return true;
    }
    return false;
}
