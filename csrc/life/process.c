#include "life/process.h"

#include <sched.h>
#include <stdlib.h>

#define LAST_FLUSH RL_SECOND

static rl_list sets = {&sets, &sets};
static bool initialised;
static bool exiting; /* the exit handler is asleep in some set, so none may be freed */

/* An outcome that nobody collects may be undone in Redis, and these are the parent's to undo. */
static void settle_finished(rl_client *client) {
    RL_EACH(at, &client->ops) {
        rl_op *op = RL_CONTAINER(at, rl_op, in_client);
        if (op->class->outlasts_close)
            rl_op_collect(op);
    }
}

/* The child owns nothing in Redis, and must release nothing there. */
static void recover_from_fork(void) {
    exiting = false;
    RL_EACH(in_all, &sets) {
        RL_EACH(at, &RL_CONTAINER(in_all, rl_client_set, link)->clients) {
            rl_client *client = RL_CONTAINER(at, rl_client, in_set);
            rl_client_reset(client, "it belongs to the parent process");
            settle_finished(client);
            client->identified = false;
            client->stats = (rl_stats){.holds = client->stats.holds};
        }
    }
    rl_settle();
}

static bool any_closing(rl_client_set *set) {
    RL_EACH(at, &set->clients)
        if (RL_CONTAINER(at, rl_client, in_set)->state == RL_CLIENT_CLOSING)
            return true;
    return false;
}

static void close_clients(rl_client_set *set) {
    rl_time deadline = rl_now() + LAST_FLUSH;
    rl_loop_attend(set->loop);
    RL_EACH(at, &set->clients) {
        rl_client *client = RL_CONTAINER(at, rl_client, in_set);
        rl_client_begin_close(client, rl_min(client->settings.config.io_timeout, LAST_FLUSH));
    }
    rl_settle();
    while (any_closing(set) && rl_loop_is_open(set->loop) && rl_now() < deadline)
        rl_loop_wait(set->loop, rl_now() + 5 * RL_MS);
    rl_loop_unattend(set->loop);
    RL_EACH(at, &set->clients)
        rl_client_finish_close(RL_CONTAINER(at, rl_client, in_set));
    rl_settle();
}

static void close_at_exit(void) {
    if (rl_mutex_held()) /* exit was called by a signal handler */
        return;
    rl_mutex_lock();
    exiting = true;
    RL_EACH(at, &sets)
        close_clients(RL_CONTAINER(at, rl_client_set, link));
    exiting = false;
    rl_mutex_unlock();
}

static void initialise(void) {
    initialised = rl_runtime_init(recover_from_fork) && atexit(close_at_exit) == 0;
}

bool rl_process_join(rl_client_set *set, rl_loop *loop) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    if (!initialised)
        return false;
    rl_thread_add_user();
    rl_mutex_lock();
    set->loop = loop;
    rl_list_init(&set->clients);
    rl_list_push(&sets, &set->link);
    rl_mutex_unlock();
    return true;
}

void rl_process_leave(rl_client_set *set) {
    rl_mutex_lock();
    close_clients(set);
    while (exiting) {
        rl_mutex_unlock();
        sched_yield();
        rl_mutex_lock();
    }
    for (rl_list *at; (at = rl_list_pop(&set->clients));)
        RL_CONTAINER(at, rl_client, in_set)->set = NULL;
    rl_list_remove(&set->link);
    bool shared = set->loop->exported;
    RL_EACH(at, &sets)
        shared |= RL_CONTAINER(at, rl_client_set, link)->loop == set->loop;
    if (!shared)
        rl_loop_close(set->loop);
    rl_mutex_unlock();
    rl_thread_remove_user();
}

static void register_again(void) {
    (void)atexit(close_at_exit);
}

void rl_process_close_before_tls(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_again);
}
