#include "sync/gate.h"

#include "sync/bid.h"

#include <stdlib.h>

/* A program that waited once will probably wait again, and subscribing costs it a round trip and a second attempt. */
#define LINGER RL_SECOND
#define SLOW_ANSWER (250 * RL_MS)

static rl_bid *bid_at(rl_list *at) {
    return RL_CONTAINER(at, rl_bid, in_gate);
}

static void wake_seated(rl_gate *gate, bool even_if_queued_in_redis) {
    RL_EACH(at, &gate->seated)
        if (even_if_queued_in_redis || !bid_at(at)->joined_at)
            rl_bid_wake(bid_at(at));
}

/* A change of state wakes them too: a release may have gone unheard, and a lost link may mean an outage. */
static void on_release(rl_listener *listener, const rl_slice *message) {
    rl_gate *gate = RL_CONTAINER(listener, rl_gate, releases);
    bool handing_off = message && gate->kind->queueing == RL_QUEUE_HAND_OFF;
    if (handing_off && rl_slice_is(*message, "2")) {
        gate->pauses++;
        return;
    }
    bool pause = handing_off && gate->pauses;
    gate->pauses = pause ? gate->pauses - 1 : 0;
    gate->heard += !pause;
    wake_seated(gate, !pause);
}

static void on_hand_off(rl_listener *listener, const rl_slice *message) {
    rl_gate *gate = RL_CONTAINER(listener, rl_gate, hand_offs);
    rl_slice id;
    rl_notice notice;
    if (!message) {
        wake_seated(gate, true);
    } else if (rl_notice_parse(*message, &id, &notice)) {
        RL_EACH(at, &gate->seated)
            if (rl_slice_equal(id, rl_lease_id(bid_at(at)->lease, &(rl_id){0})))
                rl_bid_notice(bid_at(at), &notice);
    }
}

static void listen_once(rl_gate *gate) {
    static const rl_key own_channel = {RL_KEY_OWN_ID, "queue", NULL};
    if (gate->listening || gate->poll || gate->kind->personal_channel)
        return;
    gate->listening = true;
    rl_slice uuid = {gate->object->client->uuid, RL_UUID_SIZE};
    rl_key_listen(&gate->releases, &gate->kind->channel, gate->object, uuid, on_release);
    if (gate->kind->queueing == RL_QUEUE_HAND_OFF)
        rl_key_listen(&gate->hand_offs, &own_channel, gate->object, uuid, on_hand_off);
    /* Another gate may have the channel live already, and then no change of state will come. */
    gate->heard += rl_listener_state(&gate->releases) == RL_CHANNEL_LIVE;
}

static void destroy(rl_gate *gate) {
    rl_timer_stop(&gate->linger);
    rl_listener_stop(&gate->releases);
    rl_listener_stop(&gate->hand_offs);
    rl_list_remove(&gate->in_object);
    rl_list_remove(&gate->in_client);
    rl_object_unref(gate->object);
    free(gate);
}

static void on_linger_over(rl_timer *timer) {
    destroy(RL_CONTAINER(timer, rl_gate, linger));
}

static rl_gate *gate_for(const rl_handle *handle) {
    rl_object *object = handle->object;
    RL_EACH(at, &object->gates) {
        rl_gate *gate = RL_CONTAINER(at, rl_gate, in_object);
        if (gate->kind == handle->kind && gate->poll == handle->traits.poll)
            return gate;
    }
    rl_gate *gate = rl_allocate(sizeof *gate);
    if (!gate)
        return NULL;
    object->refs++;
    gate->object = object;
    gate->kind = handle->kind;
    gate->poll = handle->traits.poll;
    rl_list_init(&gate->seated);
    rl_list_init(&gate->queued);
    rl_list_push(&object->gates, &gate->in_object);
    rl_list_push(&object->client->gates, &gate->in_client);
    return gate;
}

static bool seat(rl_gate *gate, rl_bid *bid) {
    if (gate->seats_taken == gate->kind->seats)
        return false;
    gate->seats_taken++;
    bid->seated = true;
    rl_list_push(&gate->seated, &bid->in_gate);
    return true;
}

/* One that was called forward in vain goes back to the front. */
static void enqueue(rl_gate *gate, rl_bid *bid) {
    rl_list_push(bid->was_queued ? gate->queued.next : &gate->queued, &bid->in_gate);
    bid->state = RL_BID_QUEUED;
    bid->was_queued = true;
}

/* Calls forward the first two that fit; each grant calls two more. */
static void offer(rl_gate *gate, int64_t room) {
    unsigned called = 0;
    RL_EACH(at, &gate->queued) {
        if (room <= 0 || called == 2)
            break;
        rl_bid *bid = bid_at(at);
        if (bid->demand.count > room)
            continue;
        room -= bid->demand.count;
        called++;
        rl_list_remove(at);
        rl_bid_wake(bid);
    }
}

bool rl_gate_enter(rl_bid *bid) {
    rl_gate *gate = bid->gate = gate_for(bid->lease->handle);
    if (!gate)
        return false;
    rl_timer_stop(&gate->linger);
    gate->waiters++;
    if (gate->kind->shared || seat(gate, bid))
        rl_bid_wake(bid);
    else
        enqueue(gate, bid);
    return true;
}

bool rl_gate_refused(rl_bid *bid, int64_t room) {
    rl_gate *gate = bid->gate;
    listen_once(gate);
    if (bid->seated)
        offer(gate, room);
    else if (!seat(gate, bid))
        enqueue(gate, bid);
    /* A release announced while it was asking found it unseated. */
    bid->woken |= bid->seated && bid->heard != gate->heard;
    return bid->seated;
}

void rl_gate_exit(rl_bid *bid, int64_t room) {
    rl_gate *gate = bid->gate;
    if (!gate)
        return;
    bid->gate = NULL;
    rl_list_remove(&bid->in_gate);
    gate->seats_taken -= bid->seated;
    if (bid->seated && !rl_list_empty(&gate->queued)) {
        rl_bid *next = bid_at(gate->queued.next);
        seat(gate, next);
        rl_bid_wake(next);
        room -= next->demand.count;
    }
    if (gate->kind->shared)
        offer(gate, room);
    if (--gate->waiters > 0)
        return;
    if (gate->listening)
        rl_timer_set(&gate->linger, rl_now() + LINGER, on_linger_over);
    else
        destroy(gate);
}

bool rl_gate_vouches(const rl_gate *gate) {
    if (!gate->answered || rl_list_empty(&gate->seated))
        return false;
    const rl_bid *first = bid_at(gate->seated.next);
    return first->state != RL_BID_ASKING || rl_now() - first->asked_at < SLOW_ANSWER;
}

size_t rl_gates_queued(const rl_handle *handle) {
    size_t count = 0;
    RL_EACH(at, &handle->object->gates) {
        const rl_gate *gate = RL_CONTAINER(at, rl_gate, in_object);
        if (gate->kind == handle->kind)
            count += rl_list_length(&gate->queued);
    }
    return count;
}

void rl_gates_close(rl_client *client) {
    RL_EACH(at, &client->gates)
        destroy(RL_CONTAINER(at, rl_gate, in_client));
}
