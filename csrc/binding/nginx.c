#include "binding/nginx.h"

#include "binding/nginx_coroutine.h"
#include "net/system.h"

#include <dlfcn.h>
#include <stdlib.h>

/* The start of a request's cleanup record. */
typedef struct cleanup {
    void (*handler)(void *data);
    void *data;
} cleanup;

/* What differs between http and stream. A worker has a Lua state for each. */
struct rl_subsystem {
    void *(*request_of)(lua_State *L);
    cleanup *(*add_cleanup)(lua_State *L);
    int (*semaphore_post)(void *semaphore, int count); /* these two may be NULL */
    int (*semaphore_count)(void *semaphore);
};

/* The start of ngx_stream_lua_request_t. A session has a second one in the proxy_ssl phases, whose own cleanups never
 * run. So the session stands for the request, and its pool takes the cleanup. */
typedef struct stream_request {
    void *connection, *session, *pool;
} stream_request;

static struct {
    void **cycle;
    intptr_t (*add_channel_event)(void *cycle, int fd, intptr_t event, void (*handler)(void *event));
    void *(*http_request)(lua_State *L);
    stream_request *(*stream_request)(lua_State *L);
    cleanup *(*http_cleanup_add)(void *request, size_t size);
    cleanup *(*pool_cleanup_add)(void *pool, size_t size);
} ngx;

static rl_loop shared_loop;
static rl_list states = {&states, &states};

static bool find(void *pointer, const char *symbol) {
    return (*(void **)pointer = dlsym(RTLD_DEFAULT, symbol)) != NULL;
}

static void *http_request_of(lua_State *L) {
    return ngx.http_request(L);
}

static cleanup *add_http_cleanup(lua_State *L) {
    return ngx.http_cleanup_add(ngx.http_request(L), 0);
}

static const rl_subsystem *find_http(void) {
    static rl_subsystem http = {.request_of = http_request_of, .add_cleanup = add_http_cleanup};
    find(&http.semaphore_post, "ngx_http_lua_ffi_sema_post");
    find(&http.semaphore_count, "ngx_http_lua_ffi_sema_count");
    bool found =
        find(&ngx.http_request, "ngx_http_lua_get_request") && find(&ngx.http_cleanup_add, "ngx_http_cleanup_add");
    return found ? &http : NULL;
}

static void *session_of(lua_State *L) {
    return ngx.stream_request(L)->session;
}

static cleanup *add_session_cleanup(lua_State *L) {
    return ngx.pool_cleanup_add(ngx.stream_request(L)->pool, 0);
}

static const rl_subsystem *find_stream(void) {
    static rl_subsystem stream = {.request_of = session_of, .add_cleanup = add_session_cleanup};
    find(&stream.semaphore_post, "ngx_stream_lua_ffi_sema_post");
    find(&stream.semaphore_count, "ngx_stream_lua_ffi_sema_count");
    bool found = find(&ngx.stream_request, "lua_getexdata") && find(&ngx.pool_cleanup_add, "ngx_pool_cleanup_add");
    return found ? &stream : NULL;
}

static const rl_subsystem *find_subsystem(const char *name) {
    find(&ngx.cycle, "ngx_cycle");
    find(&ngx.add_channel_event, "ngx_add_channel_event");
    if (strcmp(name, "http") == 0)
        return find_http();
    return strcmp(name, "stream") == 0 ? find_stream() : NULL;
}

/* The ngx of ngx.run_worker_thread has no timers: that Lua state is on another thread, and has no event loop. */
const rl_subsystem *rl_nginx_subsystem(lua_State *L) {
    int top = lua_gettop(L);
    luaL_loadstring(L, "local ngx = rawget(_G, 'ngx') return ngx.get_phase and ngx.timer and ngx.config.subsystem");
    bool named = lua_pcall(L, 0, 1, 0) == 0 && lua_type(L, -1) == LUA_TSTRING;
    const rl_subsystem *subsystem = named ? find_subsystem(lua_tostring(L, -1)) : NULL;
    lua_settop(L, top);
    return subsystem;
}

rl_loop *rl_nginx_loop(void) {
    return &shared_loop;
}

bool rl_nginx_wakes_by_event(const rl_state *state) {
    const rl_subsystem *subsystem = state->subsystem;
    if (!subsystem || !ngx.cycle || !ngx.add_channel_event || !subsystem->semaphore_post || !subsystem->semaphore_count)
        return false;
    const char *choice = getenv("REDLATCH_WAKEUPS");
    return !choice || strcmp(choice, "polling") != 0;
}

/* Between two turns every live waiter is parked on its semaphore, so one that is not there has been killed. */
static void wake_waiters(rl_state *state) {
    for (rl_list *at; (at = rl_list_pop(&state->finished));) {
        rl_op *op = RL_CONTAINER(at, rl_op, in_wait);
        void *semaphore = state->tickets[op->ticket].waker;
        if (semaphore && state->subsystem->semaphore_count(semaphore) < 0)
            state->subsystem->semaphore_post(semaphore, 1);
        else
            rl_op_abort(op, "its light thread was killed");
    }
}

static void on_loop_ready(void *event) {
    (void)event;
    rl_mutex_lock();
    rl_loop_turn(&shared_loop);
    RL_EACH(at, &states)
        wake_waiters(RL_CONTAINER(at, rl_state, in_nginx));
    rl_mutex_unlock();
}

void rl_nginx_attach(rl_state *state) {
    rl_error error;
    if (!state->subsystem)
        return;
    if (!rl_list_linked(&state->in_nginx))
        rl_list_push(&states, &state->in_nginx);
    if (!shared_loop.exported && rl_nginx_wakes_by_event(state) && rl_loop_open(&shared_loop, &error) &&
        ngx.add_channel_event(*ngx.cycle, rl_loop_descriptor(&shared_loop), RL_READ_EVENT, on_loop_ready) == 0)
        rl_loop_export(&shared_loop);
}

static rl_map requests;
/* HTTP cleanups run just before the log phase, which may still release what they released. */
static rl_request_scope *last_ended;

static rl_scope *new_scope(lua_State *L) {
    rl_mutex_lock();
    rl_scope *scope = rl_scope_new();
    rl_mutex_unlock();
    if (!scope)
        rl_raise(L, "out of memory");
    return scope;
}

/* With the mutex held. */
static void end_job(rl_request_scope *timer) {
    if (timer->job)
        rl_scope_end(timer->job);
    rl_scope_unref(timer->job);
    timer->job = NULL;
    timer->phase = NULL;
}

static void on_request_end(void *data) {
    rl_request_scope *ended = data, *previous = last_ended;
    rl_map_remove(&requests, &ended->entry);
    last_ended = ended;
    rl_mutex_lock();
    end_job(ended);
    if (ended->scope)
        rl_scope_end(ended->scope);
    rl_scope_unref(previous ? previous->scope : NULL);
    rl_mutex_unlock();
    free(previous);
}

static rl_request_scope *find_request(void *request) {
    rl_map_entry *entry = rl_map_find(&requests, (rl_slice){(const char *)&request, sizeof request});
    return entry ? RL_CONTAINER(entry, rl_request_scope, entry) : NULL;
}

/* Only for a phase that can yield: a cleanup added in the log phase would never run. */
static rl_request_scope *enter_request(lua_State *L, const rl_subsystem *subsystem) {
    void *request = subsystem->request_of(L);
    rl_request_scope *entered = find_request(request);
    if (entered)
        return entered;
    cleanup *hook = subsystem->add_cleanup(L);
    if (!hook || !(entered = calloc(1, sizeof *entered)))
        rl_raise(L, "out of memory");
    entered->request = request;
    rl_map_add(&requests, &entered->entry, (rl_slice){(const char *)&entered->request, sizeof request});
    hook->handler = on_request_end;
    hook->data = entered;
    return entered;
}

static void follow_phase(rl_request_scope *request, const rl_call *call) {
    const void *handler = rl_nginx_handler(call->L);
    bool redirected = handler && request->handler && handler != request->handler;
    if (redirected && request->scope) {
        rl_mutex_lock();
        rl_scope_restart(request->scope);
        rl_mutex_unlock();
    }
    if (redirected || request->phase != call->site)
        request->stand_in = (rl_stand_in){0};
    request->phase = call->site;
    request->handler = handler ? handler : request->handler;
}

void rl_nginx_locate(rl_call *call) {
    const rl_subsystem *subsystem = call->state->subsystem;
    if (!subsystem) {
        call->scope = call->state->given_scope;
        call->state->given_scope = NULL;
    } else if (call->site->mode == RL_YIELDS) {
        rl_request_scope *request = call->request = enter_request(call->L, subsystem);
        rl_scope **scope = request->in_job && !rl_nginx_in_light_thread(call->L) ? &request->job : &request->scope;
        follow_phase(request, call);
        call->scope = *scope = *scope ? *scope : new_scope(call->L);
    } else {
        void *request = subsystem->request_of(call->L);
        call->request = find_request(request);
        if (!call->request && last_ended && last_ended->request == request && strcmp(call->site->phase, "log") == 0)
            call->request = last_ended;
        call->scope = call->request ? call->request->scope : NULL;
    }
}

/* set_in_job(running), in a timer, before and after each of its jobs. */
static int set_in_job(lua_State *L) {
    rl_request_scope *timer = enter_request(L, rl_state_of(L)->subsystem);
    timer->in_job = lua_toboolean(L, 1);
    rl_mutex_lock();
    end_job(timer);
    rl_mutex_unlock();
    return 0;
}

/* set_waker(ticket, semaphore): the cdata pointer of an ngx.semaphore, which the adapter keeps for good. */
static int set_waker(lua_State *L) {
    rl_state *state = rl_state_of(L);
    int64_t ticket = rl_check_integer(L, 1, "ticket", 1, state->ticket_count);
    state->tickets[ticket].waker = *(void *const *)lua_topointer(L, 2);
    return 0;
}

static int follows_requests(lua_State *L) {
    lua_pushboolean(L, rl_state_of(L)->subsystem != NULL);
    return 1;
}

const rl_function rl_nginx_functions[] = {
    {"set_waker", set_waker}, {"set_in_job", set_in_job}, {"follows_requests", follows_requests}, {0}};
