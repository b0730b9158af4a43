#include "kinds/lock/update.h"

#include "hold/command.h"
#include "hold/guard.h"
#include "hold/reentry.h"
#include "hold/release.h"
#include "wait/acquire.h"
#include "wait/wait_queue.h"

#include <stdlib.h>

/* No owner of the binding's has this kind. */
#define OWNER_OF_TURNS 0xff
#define WHILE_UNDECIDED (10 * RL_MS)

#define PAUSE_AFTER_FAILURE (50 * RL_MS)

typedef enum caller_state { GONE, WAITING, BEING_CALLED, CALLED, LATE } caller_state;

typedef struct caller {
    rl_op op; /* its timer is the end of the wait */
    rl_updates *updates;
    rl_demand demand;
    rl_list link;
    caller_state state;
} caller;

struct rl_updates {
    rl_map_entry entry;
    unsigned refs; /* its callers, and itself unless it is idle */
    enum { IDLE, ACQUIRING, READING, CALLING, RUNNING, WRITING } state;
    rl_name *name;
    rl_list waiting, in_turn; /* callers; while CALLING, the first in the turn has been called */
    rl_list submitted;        /* operations that wait for the write */
    rl_task review;
    rl_timer unclaimed, pause;

    rl_op *step;
    rl_time acquiring_until;
    rl_hold *hold;
    rl_buffer value;
    bool present, changed;
    bool was_present; /* when it was read, and not deleted since, so it has its TTL */

    rl_slice key;
    /* Followed by the key. The owner is nobody, unless it holds the lock, and so has turns of its own. */
    struct rl_holder_key identity;
};

static void review(rl_task *task);

static caller *first_of(const rl_list *callers) {
    return rl_list_empty(callers) ? NULL : RL_CONTAINER(callers->next, caller, link);
}

static void set_state(caller *waiter, caller_state state) {
    waiter->updates->name->updaters += (state == WAITING) - (waiter->state == WAITING);
    waiter->state = state;
}

static void unref(rl_updates *self) {
    if (--self->refs)
        return;
    rl_task_cancel(&self->review);
    rl_timer_stop(&self->pause);
    rl_map_remove(&self->name->client->updates, &self->entry);
    rl_name_unref(self->name);
    free(self);
}

static void fail_callers(rl_list *callers, const rl_error *error, rl_time due_by) {
    RL_EACH(at, callers)
        if (RL_CONTAINER(at, caller, link)->demand.deadline <= due_by)
            rl_op_fail(&RL_CONTAINER(at, caller, link)->op, error);
}

/* Only Redis's refusal, or a turn that waits for its callers, makes it a timeout. Until that is known, it may still be
 * served. */
static void on_wait_over(rl_timer *timer) {
    caller *waiter = RL_CONTAINER(timer, caller, op.timer);
    const rl_updates *self = waiter->updates;
    const rl_config *config = &waiter->op.client->settings.config;
    rl_time now = rl_now(), give_up_at = waiter->demand.deadline + config->io_timeout;
    bool refused = self->state == ACQUIRING && self->acquiring_until > waiter->demand.deadline &&
                   rl_wait_queues_vouch(waiter->op.handle);
    if (refused || (now >= give_up_at && (self->state == CALLING || self->state == RUNNING))) {
        rl_refuse(&waiter->op.error, RL_TIMEOUT);
    } else if (now >= give_up_at) {
        rl_fail_passing(&waiter->op.error, RL_UNAVAILABLE, "redis %s: no answer in time", rl_config_label(config).text);
    } else {
        rl_timer_set(timer, rl_min(now + WHILE_UNDECIDED, give_up_at), on_wait_over);
        return;
    }
    rl_op_finish(&waiter->op);
}

static void enqueue(caller *waiter) {
    rl_updates *self = waiter->updates;
    set_state(waiter, WAITING);
    rl_list_push(&self->waiting, &waiter->link);
    rl_timer_set(&waiter->op.timer, waiter->demand.deadline, on_wait_over);
    rl_task_post(&self->review, review);
}

static void end_turn(rl_updates *self) {
    self->name->updaters += self->state == ACQUIRING;
    rl_op_free(&self->step);
    if (self->hold)
        rl_release_unobserved(self->hold);
    rl_hold_unref(self->hold);
    rl_buffer_free(&self->value);
    self->hold = NULL;
    self->state = IDLE;
    rl_task_post(&self->review, review);
    unref(self);
}

static void take_step(rl_updates *self, rl_op *step, void (*done)(void *, rl_op *)) {
    rl_op_free(&self->step);
    if ((self->step = step)) {
        rl_op_observe(step, done, self);
        return;
    }
    rl_op failed = {.done = true};
    rl_fail_memory(&failed.error);
    done(self, &failed);
}

/* Its callers' functions have run, so a write that surely did not happen is told as a loss. */
static void on_written(void *observer, rl_op *write) {
    rl_updates *self = observer;
    rl_error error = write->error;
    if (error.code && error.code != RL_UNKNOWN && error.code != RL_UNREPLICATED && error.code != RL_LOST)
        rl_fail(&error, RL_LOST, "the update was not written: %s", write->error.message);
    /* A lease that was re-entered would go on, and let this write through after a later turn's. */
    if (error.code == RL_UNKNOWN)
        rl_lease_lose(self->hold->lease, "an update's write under it went unanswered");
    for (rl_list *at; (at = rl_list_pop(&self->submitted));)
        rl_op_fail(RL_CONTAINER(at, rl_op, in_wait), &error);
    end_turn(self);
}

static void write_value(rl_updates *self) {
    if (!self->changed && rl_list_empty(&self->submitted)) {
        end_turn(self);
        return;
    }
    bool sets = self->changed && self->present;
    rl_slice value = self->value.size ? rl_buffer_slice(&self->value) : rl_text("");
    /* Those who only read must still learn whether the lock held. */
    const char *verb = sets ? "SET" : self->changed ? "DEL" : "EXISTS";
    /* A key that has expired since the read stays away, as it would have after a quicker write. */
    rl_slice words[] = {rl_text(verb), self->key, value, rl_text("KEEPTTL"), rl_text("XX")};
    rl_command command = {.words = words,
                          .count = !sets               ? 2
                                   : self->was_present ? 5
                                                       : 3,
                          .guard = self->hold,
                          .commits = true};
    self->state = WRITING;
    take_step(self, self->value.failed ? NULL : rl_command_start(self->name->client, &command, NULL), on_written);
}

/* The rest go back to the front of the queue: the process may be busy, and the lock must not wait for it. */
static void on_unclaimed(rl_timer *timer) {
    rl_updates *self = RL_CONTAINER(timer, rl_updates, unclaimed);
    caller *late = first_of(&self->in_turn);
    late->state = LATE;
    late->op.awaits_caller = false;
    rl_list_remove(&late->link);
    rl_list later;
    rl_list_take(&later, &self->waiting);
    for (caller *next; (next = first_of(&self->in_turn)) || (next = first_of(&later));)
        enqueue(next);
    write_value(self);
}

static void call_next(rl_updates *self) {
    self->hold->lent = false;
    caller *next = first_of(&self->in_turn);
    if (!next) {
        write_value(self);
        return;
    }
    self->state = CALLING;
    set_state(next, BEING_CALLED);
    rl_op_finish(&next->op);
    next->state = CALLED;
    next->op.awaits_caller = true;
    rl_timer_set(&self->unclaimed, rl_now() + RL_UNCLAIMED_FOR, on_unclaimed);
}

static void on_pause_over(rl_timer *timer) {
    rl_task_post(&RL_CONTAINER(timer, rl_updates, pause)->review, review);
}

static void on_read(void *observer, rl_op *read) {
    rl_updates *self = observer;
    rl_error error = read->error;
    self->present = self->was_present = rl_reply_is(read->reply, REDIS_REPLY_STRING);
    self->changed = false;
    rl_buffer_append(&self->value, rl_reply_text(read->reply));
    if (error.code == RL_UNKNOWN || error.code == RL_LOST || error.code == RL_UNREPLICATED)
        rl_fail_passing(&error, RL_UNAVAILABLE, "the read failed, so nothing was changed: %s", read->error.message);
    else if (self->value.failed)
        rl_fail_memory(&error);
    if (error.code) {
        fail_callers(&self->waiting, &error, error.passing ? rl_now() : RL_NEVER);
        rl_timer_set(&self->pause, rl_now() + PAUSE_AFTER_FAILURE, on_pause_over);
        end_turn(self);
        return;
    }
    /* A period's grant is for one run. */
    if (self->hold->lease->period_ms && !rl_list_empty(&self->waiting))
        rl_list_push(&self->in_turn, self->waiting.next);
    else
        rl_list_take(&self->in_turn, &self->waiting);
    RL_EACH(at, &self->in_turn)
        rl_timer_stop(&RL_CONTAINER(at, caller, link)->op.timer);
    call_next(self);
}

static void on_acquired(void *observer, rl_op *acquire) {
    rl_updates *self = observer;
    if (!rl_op_collect(acquire))
        return;
    if (acquire->error.code) {
        bool may_pass = acquire->error.passing || rl_code_is_refusal(acquire->error.code);
        fail_callers(&self->waiting, &acquire->error, may_pass ? rl_now() : RL_NEVER);
        end_turn(self);
        return;
    }
    self->hold = acquire->hold;
    acquire->hold = NULL;
    /* The owner's release and re-entry are about its own holds. */
    if (self->identity.owner.kind)
        rl_holder_leave(&self->hold->holder, &self->hold->in_holder);
    self->name->updaters++;
    self->state = READING;
    rl_slice words[] = {rl_text("GET"), self->key};
    rl_command command = {.words = words, .count = RL_COUNT(words), .guard = self->hold, .unlimited = true};
    take_step(self, rl_command_start(self->name->client, &command, NULL), on_read);
}

/* On the first caller's terms, for as long as any of them will wait. */
static void begin_turn(rl_updates *self, const caller *first) {
    rl_demand demand = first->demand;
    self->acquiring_until = 0;
    RL_EACH(at, &self->waiting)
        self->acquiring_until = rl_max(self->acquiring_until, RL_CONTAINER(at, caller, link)->demand.deadline);
    demand.options.wait = self->acquiring_until == RL_NEVER ? RL_NEVER : rl_max(self->acquiring_until - rl_now(), 0);
    demand.for_others = true;
    demand.options.owner = self->identity.owner;
    if (!demand.options.owner.kind) {
        demand.options.owner.kind = OWNER_OF_TURNS;
        memcpy(demand.options.owner.bytes, &(uintptr_t){(uintptr_t)self}, sizeof(uintptr_t));
    }
    self->refs++;
    self->name->updaters--; /* the turn waits in place of one */
    self->state = ACQUIRING;
    take_step(self, rl_acquire_start(first->op.handle, &demand, NULL), on_acquired);
}

static void review(rl_task *task) {
    rl_updates *self = RL_CONTAINER(task, rl_updates, review);
    const caller *first = first_of(&self->waiting), *called = first_of(&self->in_turn);
    if (self->state == IDLE && first && !rl_timer_armed(&self->pause))
        begin_turn(self, first);
    else if (self->state == ACQUIRING && !first)
        end_turn(self);
    else if (self->state == CALLING && (!called || called->state != CALLED))
        call_next(self);
}

static void stop(rl_op *op) {
    caller *waiter = (caller *)op;
    if (waiter->state == BEING_CALLED || !waiter->updates)
        return;
    if (waiter->state == CALLED)
        rl_timer_stop(&waiter->updates->unclaimed);
    set_state(waiter, GONE);
    op->awaits_caller = false;
    rl_list_remove(&waiter->link);
    rl_task_post(&waiter->updates->review, review);
}

static bool collect(rl_op *op) {
    caller *waiter = (caller *)op;
    if (waiter->state == CALLED)
        rl_timer_stop(&waiter->updates->unclaimed);
    if (waiter->state == CALLED && !rl_hold_alive(waiter->updates->hold))
        on_unclaimed(&waiter->updates->unclaimed);
    if (waiter->state == LATE) {
        op->done = false;
        enqueue(waiter);
    }
    return op->done;
}

static void destroy(rl_op *op) {
    if (((caller *)op)->updates)
        unref(((caller *)op)->updates);
}

static rl_updates *updates_for(const rl_handle *lock, rl_slice key, const rl_owner *owner) {
    rl_updates *self = rl_allocate(sizeof *self + key.size);
    if (!self)
        return NULL;
    self->identity = (struct rl_holder_key){lock->name, lock->kind, *owner};
    self->key = (rl_slice){memcpy(&self->identity + 1, key.data, key.size), key.size};
    rl_slice identity = {(const char *)&self->identity, sizeof self->identity + key.size};
    rl_map_entry *known = rl_map_find(&lock->name->client->updates, identity);
    if (known) {
        free(self);
        return RL_CONTAINER(known, rl_updates, entry);
    }
    (self->name = lock->name)->refs++;
    rl_list_init(&self->waiting);
    rl_list_init(&self->in_turn);
    rl_list_init(&self->submitted);
    rl_map_add(&lock->name->client->updates, &self->entry, identity);
    return self;
}

static bool check_key(rl_handle *lock, rl_slice key, rl_error *error) {
    rl_slice words[] = {rl_text("SET"), key, key};
    rl_command_keys keys = rl_command_keys_of(words, RL_COUNT(words));
    rl_lease lease = {.handle = lock};
    rl_guard guard = {.leases = {&lease}, .count = 1};
    return rl_guard_check_slots(&guard, keys, error) && rl_guard_check_own_keys(&guard, keys, error);
}

static void join(caller *waiter) {
    waiter->updates->refs++;
    if (waiter->updates->state != RUNNING) {
        enqueue(waiter);
        return;
    }
    rl_fail(&waiter->op.error, RL_DEADLOCK, "an update's function cannot update the same key");
    rl_op_finish(&waiter->op);
}

rl_op *rl_update_start(rl_handle *lock, rl_slice key, const rl_demand *demand) {
    static const rl_op_class class = {.stop = stop, .collect = collect, .destroy = destroy};
    caller *waiter = rl_op_new_on(&class, sizeof *waiter, lock);
    rl_op *op = (rl_op *)waiter;
    if (!waiter)
        return NULL;
    waiter->demand = *demand;
    waiter->demand.deadline = rl_after(rl_now(), rl_acquire_wait(lock, demand));
    rl_owner owner = rl_handle_owner(lock, &demand->options, &demand->caller);
    bool holds = rl_reentry_target(lock, &owner, demand);
    if (!check_key(lock, key, &op->error) || (!holds && !rl_reentry_check(lock, &owner, &waiter->demand, &op->error))) {
        rl_op_finish(op);
    } else if (!rl_handle_admit(lock, op)) {
        return op;
    } else if (!(waiter->updates = updates_for(lock, key, holds ? &owner : &(rl_owner){0}))) {
        rl_op_free(&op);
    } else {
        join(waiter);
    }
    return op;
}

rl_updates *rl_update_take(rl_op *op, rl_slice *value) {
    caller *waiter = (caller *)op;
    rl_updates *self = waiter->updates;
    stop(op);
    RL_ASSERT(self->state == CALLING);
    self->state = RUNNING;
    self->hold->lent = true;
    rl_hold_claim_leases(self->hold);
    *value = !self->present ? (rl_slice){0} : self->value.size ? rl_buffer_slice(&self->value) : rl_text("");
    return self;
}

void rl_update_abandon(rl_updates *updates) {
    call_next(updates);
}

rl_op *rl_update_submit(rl_updates *updates, rl_change change, rl_slice value) {
    static const rl_op_class class = {.outlasts_close = true};
    rl_op *op = rl_op_new(&class, sizeof *op, updates->name->client);
    if (op)
        rl_list_push(&updates->submitted, &op->in_wait);
    if (op && change != RL_LEAVES) {
        updates->changed = true;
        updates->present = change == RL_SETS;
        updates->was_present &= updates->present;
        updates->value.size = 0;
        rl_buffer_append(&updates->value, value);
    }
    call_next(updates);
    return op;
}
