#include "wait/wait_queue.h"

#include "wait/waiter.h"

#include <stdlib.h>

RL_ARGUMENT(reported, RL_NUMBER(inputs->values[RL_COUNT_SLOT + 1].number))

#include "wait/census.lua.h"

/* A program that waited once will probably wait again, and subscribing costs it a round trip and a second attempt. */
#define LINGER RL_SECOND
#define SLOW_ANSWER (250 * RL_MS)
#define BETWEEN_REPORTS (1500 * RL_MS) /* each counts for 2 s */

static rl_waiter *waiter_at(rl_list *at) {
    return RL_CONTAINER(at, rl_waiter, in_queue);
}

static void wake_seated(rl_wait_queue *queue, bool even_if_queued_in_redis) {
    RL_EACH(at, &queue->seated)
        if (even_if_queued_in_redis || !waiter_at(at)->joined_at)
            rl_waiter_wake(waiter_at(at));
}

static void offer(rl_wait_queue *queue, int64_t room);

static const rl_waiter *first_seated(const rl_wait_queue *queue) {
    return rl_list_empty(&queue->seated) ? NULL : waiter_at(queue->seated.next);
}

/* A change of state wakes them too: a release may have gone unheard, and a lost link may mean an outage.
 *
 * A release that has served Redis's queue is announced only for those who are not in it: a lock's after a 2, and the
 * others' as a number with a leading 0. Java reads neither mark. */
static void on_release(rl_listener *listener, const rl_slice *message) {
    rl_wait_queue *queue = RL_CONTAINER(listener, rl_wait_queue, releases);
    bool handing_off = message && queue->kind->hands_off;
    if (handing_off && !queue->kind->shared && rl_slice_is(*message, "2")) {
        queue->pauses++;
        return;
    }
    int64_t room = 0;
    bool served = handing_off && (queue->pauses || (message->size > 1 && message->data[0] == '0'));
    queue->pauses = served && queue->pauses ? queue->pauses - 1 : 0;
    queue->heard += !served;
    wake_seated(queue, !served);
    const rl_waiter *first = first_seated(queue);
    if (!served || !first || !rl_slice_number(*message, &room))
        return;
    /* Redis's queue knows only the first of ours, and has not served those who want less. */
    room = rl_min(room, (int64_t)first->demand.count - 1);
    queue->heard += room > 0;
    offer(queue, room);
}

static void on_hand_off(rl_listener *listener, const rl_slice *message) {
    rl_wait_queue *queue = RL_CONTAINER(listener, rl_wait_queue, hand_offs);
    rl_slice id;
    rl_notice notice;
    if (!message) {
        wake_seated(queue, true);
    } else if (rl_notice_parse(*message, &id, &notice)) {
        RL_EACH(at, &queue->seated)
            if (rl_slice_equal(id, rl_lease_queue_id(waiter_at(at)->lease, &(rl_id){0})))
                rl_waiter_notice(waiter_at(at), &notice);
    }
}

static void listen_once(rl_wait_queue *queue) {
    static const rl_key own_channel = {RL_OWN("queue"), .has_id = true};
    if (queue->listening || queue->settings[RL_POLL] || !queue->kind->channel || queue->kind->personal_channel)
        return;
    queue->listening = true;
    rl_slice uuid = {queue->name->client->uuid, RL_UUID_SIZE};
    rl_key_listen(&queue->releases, queue->kind->channel, queue->name, uuid, on_release);
    if (queue->kind->hands_off)
        rl_key_listen(&queue->hand_offs, &own_channel, queue->name, uuid, on_hand_off);
    /* Another queue may have the channel live already, and then no change of state will come. */
    queue->heard += rl_listener_state(&queue->releases) == RL_CHANNEL_LIVE;
}

rl_slice rl_census_reporter(const rl_handle *handle, rl_spelling *space) {
    char *end = rl_append(space->bytes, (rl_slice){rl_handle_client(handle)->uuid, RL_UUID_SIZE});
    return (rl_slice){space->bytes,
                      (size_t)(rl_append(end, rl_text(handle->kind->shared ? ":1" : ":0")) - space->bytes)};
}

static void on_reported(void *owner, rl_request *request) {
    (void)request;
    rl_request_drop(&((rl_wait_queue *)owner)->report);
}

static void report(rl_timer *timer) {
    rl_wait_queue *queue = RL_CONTAINER(timer, rl_wait_queue, census);
    rl_handle handle = {.kind = queue->kind, .name = queue->name};
    rl_value counts[] = {{.number = rl_wait_queues_unlisted(&handle)}, {.number = queue->reported}};
    rl_timer_set(timer, rl_now() + BETWEEN_REPORTS, report);
    if (queue->report || !(counts[0].number || queue->reported))
        return;
    queue->reported = counts[0].number;
    queue->report = rl_script_request(&census_script, &(rl_inputs){.handle = &handle, .values = counts});
    if (queue->report)
        rl_request_submit(queue->report, on_reported, queue);
}

static void begin_census(rl_wait_queue *queue) {
    if (queue->kind->inspect && !rl_timer_armed(&queue->census))
        rl_timer_set(&queue->census, rl_now() + BETWEEN_REPORTS, report);
}

static void destroy(rl_wait_queue *queue) {
    rl_timer_stop(&queue->census);
    rl_request_drop(&queue->report);
    rl_timer_stop(&queue->linger);
    rl_listener_stop(&queue->releases);
    rl_listener_stop(&queue->hand_offs);
    rl_list_remove(&queue->in_name);
    rl_list_remove(&queue->in_client);
    rl_name_unref(queue->name);
    free(queue);
}

static void on_linger_over(rl_timer *timer) {
    destroy(RL_CONTAINER(timer, rl_wait_queue, linger));
}

/* Without a channel the seated waiter sleeps until its own demand fits, so it cannot stand for another demand. */
static bool suits(const rl_wait_queue *queue, const rl_handle *handle, uint32_t count) {
    if (queue->kind != handle->kind || queue->kind->channel)
        return queue->kind == handle->kind && queue->settings[RL_POLL] == handle->settings[RL_POLL];
    return queue->count == count && memcmp(queue->settings, handle->settings, sizeof queue->settings) == 0;
}

static rl_wait_queue *queue_for(const rl_handle *handle, uint32_t count) {
    rl_name *name = handle->name;
    RL_EACH(at, &name->wait_queues) {
        rl_wait_queue *queue = RL_CONTAINER(at, rl_wait_queue, in_name);
        if (suits(queue, handle, count))
            return queue;
    }
    rl_wait_queue *queue = rl_allocate(sizeof *queue);
    if (!queue)
        return NULL;
    name->refs++;
    queue->name = name;
    queue->kind = handle->kind;
    queue->count = count;
    memcpy(queue->settings, handle->settings, sizeof queue->settings);
    rl_list_init(&queue->seated);
    rl_list_init(&queue->queued);
    rl_list_push(&name->wait_queues, &queue->in_name);
    rl_list_push(&name->client->wait_queues, &queue->in_client);
    return queue;
}

static bool seat(rl_wait_queue *queue, rl_waiter *waiter) {
    if (queue->seats_taken == queue->kind->seats)
        return false;
    queue->seats_taken++;
    waiter->seated = true;
    rl_list_push(&queue->seated, &waiter->in_queue);
    return true;
}

/* One that was called forward in vain goes back to the front. */
static void enqueue(rl_wait_queue *queue, rl_waiter *waiter) {
    rl_list_push(waiter->was_queued ? queue->queued.next : &queue->queued, &waiter->in_queue);
    waiter->state = RL_WAITER_QUEUED;
    waiter->was_queued = true;
    begin_census(queue);
}

/* Calls forward the first two that fit; each grant calls two more. */
static void offer(rl_wait_queue *queue, int64_t room) {
    unsigned called = 0;
    RL_EACH(at, &queue->queued) {
        if (room <= 0 || called == 2)
            break;
        rl_waiter *waiter = waiter_at(at);
        if (waiter->demand.count > room)
            continue;
        room -= waiter->demand.count;
        called++;
        rl_list_remove(at);
        rl_waiter_wake(waiter);
    }
}

/* Of a shared kind a newcomer asks for itself, unless Redis's queue has one of ours waiting for no more than it wants.
 */
static bool may_get_ahead(const rl_wait_queue *queue, const rl_waiter *waiter) {
    const rl_waiter *first = first_seated(queue);
    bool refused = first->joined_at && (!rl_waiter_is_asking(first) || !rl_list_empty(&queue->queued));
    return queue->kind->shared && (!refused || waiter->demand.count < first->demand.count);
}

bool rl_wait_queue_enter(rl_waiter *waiter) {
    rl_wait_queue *queue = waiter->queue = queue_for(waiter->lease->handle, waiter->demand.count);
    if (!queue)
        return false;
    rl_timer_stop(&queue->linger);
    queue->waiters++;
    if (seat(queue, waiter) || may_get_ahead(queue, waiter))
        rl_waiter_wake(waiter);
    else
        enqueue(queue, waiter);
    return true;
}

bool rl_wait_queue_refused(rl_waiter *waiter, int64_t room) {
    rl_wait_queue *queue = waiter->queue;
    listen_once(queue);
    begin_census(queue);
    if (waiter->seated)
        offer(queue, room);
    else if (!seat(queue, waiter))
        enqueue(queue, waiter);
    /* A release announced while it was asking found it unseated. */
    bool missed = waiter->heard != queue->heard;
    /* It was refused without a seat, and could not join Redis's queue. */
    bool may_join = !waiter->joined_at && queue->kind->hands_off && rl_wait_queue_hears_hand_offs(queue);
    waiter->woken |= waiter->seated && (missed || may_join);
    if (missed && !waiter->seated && queue->kind->hands_off)
        wake_seated(queue, true);
    return waiter->seated;
}

void rl_wait_queue_exit(rl_waiter *waiter, int64_t room) {
    rl_wait_queue *queue = waiter->queue;
    if (!queue)
        return;
    waiter->queue = NULL;
    rl_list_remove(&waiter->in_queue);
    queue->seats_taken -= waiter->seated;
    if (waiter->seated && !rl_list_empty(&queue->queued)) {
        rl_waiter *next = waiter_at(queue->queued.next);
        seat(queue, next);
        rl_waiter_wake(next);
        room -= next->demand.count;
    }
    if (queue->kind->shared)
        offer(queue, room);
    if (--queue->waiters > 0)
        return;
    if (queue->reported)
        rl_timer_set(&queue->census, rl_now(), report);
    if (queue->listening || queue->reported)
        rl_timer_set(&queue->linger, rl_now() + LINGER, on_linger_over);
    else
        destroy(queue);
}

bool rl_wait_queue_hears_hand_offs(const rl_wait_queue *queue) {
    return rl_listener_state(&queue->hand_offs) == RL_CHANNEL_LIVE;
}

bool rl_wait_queue_vouches(const rl_wait_queue *queue) {
    const rl_waiter *first = first_seated(queue);
    if (!first || !(queue->answered || rl_waiter_expects_pass(first)))
        return false;
    return !rl_waiter_is_asking(first) || rl_now() - first->asked_at < SLOW_ANSWER;
}

bool rl_wait_queues_vouch(const rl_handle *handle) {
    RL_EACH(at, &handle->name->wait_queues) {
        const rl_wait_queue *queue = RL_CONTAINER(at, rl_wait_queue, in_name);
        if (queue->kind == handle->kind && rl_wait_queue_vouches(queue))
            return true;
    }
    return false;
}

int64_t rl_wait_queues_unlisted(const rl_handle *handle) {
    int64_t count = handle->kind->shared ? 0 : handle->name->updaters;
    RL_EACH(at, &handle->name->wait_queues) {
        const rl_wait_queue *queue = RL_CONTAINER(at, rl_wait_queue, in_name);
        if (queue->kind->shared != handle->kind->shared)
            continue;
        count += queue->waiters;
        RL_EACH(seat, &queue->seated)
            count -= waiter_at(seat)->joined_at != 0;
    }
    return count;
}

void rl_wait_queues_close(rl_client *client) {
    RL_EACH(at, &client->wait_queues)
        destroy(RL_CONTAINER(at, rl_wait_queue, in_client));
}
