/* What the simulator's Lua cannot do by itself: load copies of the module, and give a real Redis its turns. */
#include "agenda.h"
#include "turn.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REDIS "sim.redis"
#define LONGEST_TURN 60 /* real seconds */
#define MOST_ARGUMENTS 32
#define EVENTS_AT_ONCE 256
/* After less than this, no socket can have been full, so Redis has said all that it had to say. */
#define SURELY_FITS 32768

typedef struct redis {
    pid_t pid;
    int sockets; /* an epoll set */
    sim_turn *turn;
    struct sockaddr_un address;
} redis;

static int check(lua_State *L, int result, const char *action) {
    return result >= 0 ? result : luaL_error(L, "%s: %s", action, strerror(errno));
}

static void await_idle(lua_State *L, redis *server) {
    for (int waited = 0; waited < LONGEST_TURN; waited++) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        if (sem_timedwait(&server->turn->idle, &deadline) == 0)
            return;
        if (waitpid(server->pid, NULL, WNOHANG) != 0) {
            server->pid = 0;
            break;
        }
    }
    luaL_error(L, "Redis has ended, or does not end its turn");
}

static void give_turn(lua_State *L, redis *server) {
    sem_post(&server->turn->go);
    await_idle(L, server);
}

/* start_redis(argv, preload, socket path, entropy, time) */
static int start_redis(lua_State *L) {
    const char *argv[MOST_ARGUMENTS + 1] = {0}, *preload = luaL_checkstring(L, 2);
    for (int at = 0; at < MOST_ARGUMENTS; at++) {
        lua_geti(L, 1, at + 1);
        argv[at] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    redis *server = lua_newuserdata(L, sizeof *server);
    *server = (redis){.address.sun_family = AF_UNIX, .sockets = check(L, epoll_create1(EPOLL_CLOEXEC), "epoll")};
    luaL_setmetatable(L, REDIS);
    (void)snprintf(server->address.sun_path, sizeof server->address.sun_path, "%s", luaL_checkstring(L, 3));

    int memory = check(L, memfd_create("turn", MFD_CLOEXEC), "memfd_create");
    check(L, ftruncate(memory, sizeof(sim_turn)), "ftruncate");
    server->turn = mmap(NULL, sizeof(sim_turn), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    check(L, server->turn == MAP_FAILED ? -1 : 0, "mmap");
    sem_init(&server->turn->go, 1, 0);
    sem_init(&server->turn->idle, 1, 0);
    (void)snprintf(server->turn->entropy, sizeof server->turn->entropy, "%s", luaL_checkstring(L, 4));
    server->turn->now_us = luaL_checkinteger(L, 5);

    if ((server->pid = check(L, fork(), "fork")) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        fcntl(dup2(memory, SIM_TURN_DESCRIPTOR), F_SETFD, 0);
        setenv("LD_PRELOAD", preload, 1);
        execvp(argv[0] ? argv[0] : "", (char *const *)argv);
        perror(argv[0]);
        _exit(127);
    }
    close(memory);
    await_idle(L, server);
    return 1;
}

static int stop_redis(lua_State *L) {
    redis *server = luaL_checkudata(L, 1, REDIS);
    if (server->pid > 0 && kill(server->pid, SIGKILL) == 0)
        waitpid(server->pid, NULL, 0);
    if (server->sockets >= 0)
        close(server->sockets);
    server->pid = 0;
    server->sockets = -1;
    return 0;
}

static int open_connection(lua_State *L) {
    redis *server = luaL_checkudata(L, 1, REDIS);
    int fd = check(L, socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket");
    check(L, connect(fd, (struct sockaddr *)&server->address, sizeof server->address), "connect");
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    check(L, epoll_ctl(server->sockets, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
    lua_pushinteger(L, fd);
    return 1;
}

static int close_connection(lua_State *L) {
    redis *server = luaL_checkudata(L, 1, REDIS);
    int fd = (int)luaL_checkinteger(L, 2);
    epoll_ctl(server->sockets, EPOLL_CTL_DEL, fd, NULL);
    shutdown(fd, SHUT_RDWR); /* a child that is being started may have a copy */
    close(fd);
    give_turn(L, server);
    return 0;
}

/* Adds to the list on top of the stack. Returns the number of bytes, or enough for another round. */
static size_t collect_output(lua_State *L, redis *server) {
    static char bytes[SURELY_FITS];
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(server->sockets, events, EVENTS_AT_ONCE, 0);
    size_t total = count == EVENTS_AT_ONCE ? SURELY_FITS : 0;
    for (int at = 0; at < count; at++) {
        int fd = events[at].data.fd;
        ssize_t size = read(fd, bytes, sizeof bytes);
        size_t got = size > 0 ? (size_t)size : 0;
        if (!got)
            epoll_ctl(server->sockets, EPOLL_CTL_DEL, fd, NULL);
        total += got && events[at].events & EPOLLHUP ? SURELY_FITS : got;
        lua_pushinteger(L, fd);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
        lua_pushlstring(L, bytes, got);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    return total;
}

/* exchange(redis, fd, request, time) lists all that Redis then wrote: fd, bytes, fd, bytes. No bytes is a close. */
static int exchange(lua_State *L) {
    redis *server = luaL_checkudata(L, 1, REDIS);
    int fd = (int)luaL_checkinteger(L, 2);
    size_t left;
    const char *request = luaL_checklstring(L, 3, &left);
    server->turn->now_us = luaL_checkinteger(L, 4);
    lua_newtable(L);
    do {
        ssize_t sent = left ? send(fd, request, left, MSG_NOSIGNAL) : 0;
        size_t done = sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : left;
        request += done;
        left -= done;
        give_turn(L, server);
    } while (collect_output(L, server) >= SURELY_FITS || left);
    return 1;
}

/* command_end(bytes, from) is the position of the last byte of the command that starts there, if it is whole. */
static int command_end(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    size_t at = (size_t)luaL_checkinteger(L, 2) - 1;
    char *end;
    if (at >= size)
        return 0;
    long words = strtol(bytes + at + 1, &end, 10);
    for (at = (size_t)(end - bytes) + 2; words > 0 && at < size; words--) {
        size_t length = strtoul(bytes + at + 1, &end, 10);
        at = (size_t)(end - bytes) + 2 + length + 2;
    }
    lua_pushinteger(L, (lua_Integer)at);
    return words == 0 && at <= size;
}

/* hash(so far, text) is FNV-1a. */
static int hash(lua_State *L) {
    uint64_t sum = (uint64_t)luaL_checkinteger(L, 1);
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    for (size_t at = 0; at < size; at++)
        sum = (sum ^ (unsigned char)text[at]) * 0x100000001b3U;
    lua_pushinteger(L, (lua_Integer)sum);
    return 1;
}

/* The output function of SplitMix64, cut to what a double holds. */
static int mix(lua_State *L) {
    uint64_t bits = (uint64_t)luaL_checkinteger(L, 1);
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    lua_pushinteger(L, (lua_Integer)((bits ^ bits >> 31) >> 11));
    return 1;
}

/* load(path) returns the library, and the functions of guest.c in it. Its variables are as the linker left them. */
static int load(lua_State *L) {
    void *library = dlopen(luaL_checkstring(L, 1), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return luaL_error(L, "%s", dlerror());
    lua_CFunction push_functions;
    *(void **)&push_functions = dlsym(library, "sim_push_functions");
    lua_pushlightuserdata(L, library);
    return 1 + push_functions(L);
}

static int unload(lua_State *L) {
    dlclose(lua_touserdata(L, 1));
    return 0;
}

static lua_State *last_words;

/* The module crashes while the simulator's Lua is waiting for it, so that can still say where it was. */
static void on_fatal_signal(int number) {
    lua_pcall(last_words, 0, 0, 0); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
    (void)raise(number);
}

/* on_crash(fn). A signal that a sanitizer handles is left to it, and it then aborts. */
static int on_crash(lua_State *L) {
    static const int numbers[] = {SIGABRT, SIGSEGV, SIGFPE};
    last_words = lua_newthread(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &last_words);
    lua_xmove(L, last_words, 1);
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++) {
        struct sigaction present, action = {.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND};
        if (sigaction(numbers[at], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(numbers[at], &action, NULL);
    }
    return 0;
}

int luaopen_sim_driver(lua_State *L);

int luaopen_sim_driver(lua_State *L) {
    static const luaL_Reg methods[] = {{"connect", open_connection}, {"close", close_connection},
                                       {"exchange", exchange},       {"stop", stop_redis},
                                       {"__gc", stop_redis},         {0}};
    static const luaL_Reg functions[] = {{"start_redis", start_redis},
                                         {"command_end", command_end},
                                         {"hash", hash},
                                         {"agenda", sim_new_agenda},
                                         {"mix", mix},
                                         {"load", load},
                                         {"unload", unload},
                                         {"on_crash", on_crash},
                                         {0}};
    luaL_newmetatable(L, REDIS);
    luaL_setfuncs(L, methods, 0);
    lua_setfield(L, -1, "__index");
    luaL_newlib(L, functions);
    return 1;
}
