#include "client/presence.h"

#include "client/inputs.h"

#include "client/heartbeat.lua.h"

#include <stdlib.h>

#define IDLE_FOR (60 * RL_SECOND)
#define REFUSED_FOR (5 * RL_SECOND)
#define WHILE_OPENING (50 * RL_MS)
/* After so many, something between us and Redis hides the subscription. */
#define MOST_FAILURES 4

static rl_list proof_watchers = {&proof_watchers, &proof_watchers};
static rl_task announcement;

static void step(rl_presence *presence);

void rl_watch_proofs(rl_proof_watcher *watcher, void (*proved)(rl_proof_watcher *)) {
    watcher->proved = proved;
    rl_list_push(&proof_watchers, &watcher->link);
}

/* Telling one watcher may end others, so each is put back before it is told. */
static void tell_proof_watchers(rl_task *task) {
    (void)task;
    rl_list watchers;
    rl_list_take(&watchers, &proof_watchers);
    for (rl_list *at; (at = rl_list_pop(&watchers));) {
        rl_proof_watcher *watcher = RL_CONTAINER(at, rl_proof_watcher, link);
        rl_list_push(&proof_watchers, at);
        watcher->proved(watcher);
    }
}

void rl_announce_proof(void) {
    if (!rl_list_empty(&proof_watchers))
        rl_task_post(&announcement, tell_proof_watchers);
}

rl_slice rl_presence_channel(const rl_client *client, uint64_t generation, char *space) {
    rl_digits digits;
    rl_slice number = rl_decimal(&digits, (int64_t)generation);
    char *end = mempcpy(space, client->settings.prefix, client->settings.prefix_size);
    end = stpcpy(mempcpy(stpcpy(end, "redlatch:presence:"), client->uuid, RL_UUID_SIZE), ":");
    return (rl_slice){space, (size_t)((char *)mempcpy(end, number.data, number.size) - space)};
}

static rl_lane *lane_of(const rl_presence *presence) {
    return &presence->node->lanes[RL_LANE_PRESENCE];
}

static void set_state(rl_presence *presence, rl_presence_state state) {
    if (presence->state == state)
        return;
    presence->state = state;
    RL_EACH(at, &presence->users) {
        rl_presence_user *user = RL_CONTAINER(at, rl_presence_user, link);
        user->changed(user);
    }
}

static void end_generation(rl_presence *presence, rl_presence_state state) {
    rl_link *link = presence->link;
    rl_error why;
    presence->failures = presence->state == RL_PRESENCE_READY ? 0 : presence->failures + 1;
    presence->link = NULL;
    presence->subscribed = false;
    presence->asked_at = rl_now();
    rl_request_drop(&presence->heartbeat);
    set_state(presence, presence->failures >= MOST_FAILURES ? RL_PRESENCE_REFUSED : state);
    presence->generation = 0;
    rl_fail_passing(&why, RL_UNAVAILABLE, "the presence was replaced");
    if (link && link == lane_of(presence)->ready)
        rl_link_close(link, &why);
}

static void on_heartbeat(void *owner, rl_request *request) {
    rl_presence *presence = owner;
    rl_server_id server;
    int64_t subscribers;
    rl_time sent_at = request->sent_at;
    bool ran = request->ran,
         answered = rl_reply_number(rl_reply_at(request->reply, 0), &subscribers) &&
                    rl_slice_copy(rl_reply_text(rl_reply_at(request->reply, 1)), server.text, sizeof server.text);
    rl_request_drop(&presence->heartbeat);
    if (answered && subscribers > 0 &&
        (presence->state != RL_PRESENCE_READY || strcmp(server.text, presence->server.text) == 0)) {
        presence->server = server;
        presence->seen_at = sent_at;
        set_state(presence, RL_PRESENCE_READY);
        rl_announce_proof();
    } else if (ran) {
        end_generation(presence, answered ? RL_PRESENCE_OPENING : RL_PRESENCE_REFUSED);
    }
    step(presence);
}

static void send_heartbeat(rl_presence *presence) {
    char channel[RL_PRESENCE_CHANNEL_SIZE];
    rl_request *request = presence->heartbeat = rl_request_new(&presence->client->router, &heartbeat_script.code);
    presence->asked_at = rl_now();
    if (!request)
        return;
    rl_request_word(request, rl_presence_channel(presence->client, presence->generation, channel));
    request->lane = RL_LANE_UPKEEP;
    request->pinned = presence->node;
    request->repeatable = request->harmless = true;
    request->patience = rl_min(request->patience, presence->window);
    rl_request_submit(request, on_heartbeat, presence);
}

static void on_subscribed(void *owner, rl_answer *answer) {
    rl_presence *presence = owner;
    if (answer->link != presence->link || !answer->reply)
        return;
    if (answer->reply->type == REDIS_REPLY_ERROR) {
        rl_verdict verdict = rl_verdict_of(rl_reply_text(answer->reply), false, &presence->node->endpoint);
        end_generation(presence, verdict.ruling == RL_RULING_FINAL ? RL_PRESENCE_REFUSED : RL_PRESENCE_OPENING);
    } else {
        presence->subscribed = true;
        send_heartbeat(presence);
    }
    step(presence);
}

static bool ignore_message(rl_link *link, const redisReply *reply) {
    (void)link;
    return rl_slice_is(rl_reply_text(rl_reply_at(reply, 0)), "message");
}

static void subscribe(rl_presence *presence) {
    char channel[RL_PRESENCE_CHANNEL_SIZE];
    rl_link *link = rl_lane_link(lane_of(presence));
    rl_buffer *output = link ? rl_link_expect(link, on_subscribed, presence) : NULL;
    if (!output)
        return;
    link->pushed = ignore_message;
    presence->link = link;
    presence->generation = ++presence->client->serial;
    presence->asked_at = rl_now();
    RL_RESP_COMMAND(output, rl_text("SUBSCRIBE"), rl_presence_channel(presence->client, presence->generation, channel));
}

static void on_timer(rl_timer *timer) {
    step(RL_CONTAINER(timer, rl_presence, timer));
}

/* When to look again. Without users it sends nothing, and keeps its connection for a while. */
static rl_time keep_up(rl_presence *presence, rl_time now) {
    if (rl_list_empty(&presence->users) && now < presence->used_at + IDLE_FOR)
        return presence->used_at + IDLE_FOR;
    if (rl_list_empty(&presence->users)) {
        end_generation(presence, RL_PRESENCE_OPENING);
        return RL_NEVER;
    }
    if (!presence->heartbeat && now >= presence->asked_at + presence->window / 4)
        send_heartbeat(presence);
    return presence->heartbeat ? RL_NEVER : presence->asked_at + presence->window / 4;
}

static rl_time open_up(rl_presence *presence, rl_time now) {
    rl_lane *lane = lane_of(presence);
    rl_time io_timeout = presence->client->settings.config.io_timeout;
    if (rl_list_empty(&presence->users) && now > presence->used_at + io_timeout)
        return RL_NEVER;
    if (presence->link && !presence->subscribed && now > presence->asked_at + io_timeout / 3) {
        presence->failures = 0; /* silence says nothing of whether it can work */
        end_generation(presence, RL_PRESENCE_OPENING);
    } else if (presence->subscribed && !presence->heartbeat && now >= presence->asked_at + WHILE_OPENING) {
        send_heartbeat(presence);
    } else if (!presence->link) {
        subscribe(presence);
        if (!lane->trouble.code)
            rl_lane_hurry(lane, 2 * rl_min(presence->window, io_timeout / 3));
    }
    return now + WHILE_OPENING;
}

static void step(rl_presence *presence) {
    rl_time now = rl_now(), next = RL_NEVER;
    if (presence->link && presence->link != lane_of(presence)->ready)
        end_generation(presence, RL_PRESENCE_OPENING);
    if (presence->state == RL_PRESENCE_READY)
        next = keep_up(presence, now);
    else if (presence->state == RL_PRESENCE_OPENING)
        next = open_up(presence, now);
    rl_timer_set(&presence->timer, next, on_timer);
}

static rl_presence *find_or_add(rl_client *client, rl_node *node) {
    RL_EACH(at, &client->presences)
        if (RL_CONTAINER(at, rl_presence, in_client)->node == node)
            return RL_CONTAINER(at, rl_presence, in_client);
    rl_presence *presence = rl_allocate(sizeof *presence);
    if (!presence)
        return NULL;
    presence->client = client;
    presence->node = node;
    presence->window = client->settings.config.io_timeout;
    rl_list_init(&presence->users);
    rl_list_push(&client->presences, &presence->in_client);
    return presence;
}

rl_presence *rl_presence_on(rl_client *client, rl_node *node) {
    rl_presence *presence = node ? find_or_add(client, node) : NULL;
    if (!presence)
        return NULL;
    presence->used_at = rl_now();
    if (presence->state == RL_PRESENCE_REFUSED && presence->used_at > presence->asked_at + REFUSED_FOR) {
        presence->failures = 0;
        presence->state = RL_PRESENCE_OPENING;
    }
    if (presence->state == RL_PRESENCE_OPENING && !rl_timer_armed(&presence->timer))
        step(presence);
    return presence;
}

rl_presence *rl_presence_for(rl_client *client, int slot) {
    return rl_presence_on(client, client->router.open ? rl_router_route(&client->router, slot) : NULL);
}

void rl_presence_leave(rl_presence_user *user) {
    if (user->presence)
        user->presence->client->presence_users--;
    rl_list_remove(&user->link);
    user->presence = NULL;
}

void rl_presence_join(rl_presence *presence, rl_presence_user *user, rl_time window) {
    rl_presence_leave(user);
    presence->client->presence_users++;
    presence->window = rl_list_empty(&presence->users) ? window : rl_min(presence->window, window);
    user->presence = presence;
    rl_list_push(&presence->users, &user->link);
    /* The grant vouches for a window, so a hold that is over within a quarter of it needs no heartbeat. */
    rl_time due = presence->used_at + presence->window / 4;
    if (!presence->heartbeat && (!rl_timer_armed(&presence->timer) || due < presence->timer.node.key))
        rl_timer_set(&presence->timer, due, on_timer);
}

void rl_presences_review(rl_client *client) {
    RL_EACH(at, &client->presences)
        step(RL_CONTAINER(at, rl_presence, in_client));
}

void rl_presences_close(rl_client *client) {
    for (rl_list *at; (at = rl_list_pop(&client->presences));) {
        rl_presence *presence = RL_CONTAINER(at, rl_presence, in_client);
        end_generation(presence, RL_PRESENCE_OPENING);
        RL_EACH(user, &presence->users)
            rl_presence_leave(RL_CONTAINER(user, rl_presence_user, link));
        rl_timer_stop(&presence->timer);
        free(presence);
    }
}
