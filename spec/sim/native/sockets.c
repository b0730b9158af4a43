/* Descriptors and sockets. What is sent goes to network.lua, which decides what arrives, and when. */
#include "system.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define MOST_DESCRIPTORS 1024

typedef struct descriptor {
    bool used, rung, connected, ended;
    int connection; /* a number that is never used again */
    int failure;
    rl_buffer input;
} descriptor;

static descriptor descriptors[MOST_DESCRIPTORS];
static int highest, connections;

int sim_descriptor_open(void) {
    int fd = 3;
    while (descriptors[fd].used)
        if (++fd == MOST_DESCRIPTORS)
            abort();
    descriptors[fd].used = true;
    highest = fd > highest ? fd : highest;
    sim.descriptors++;
    return fd;
}

void sim_ring(int fd) {
    descriptors[fd].rung = true;
}

bool sim_readable(int fd) {
    const descriptor *self = &descriptors[fd];
    return self->rung || self->input.size || self->ended || self->failure;
}

bool sim_writable(int fd) {
    return descriptors[fd].connected || descriptors[fd].failure;
}

void sim_receive(int connection, sim_news news, rl_slice bytes) {
    for (descriptor *self = descriptors; self <= descriptors + highest; self++) {
        if (self->connection != connection)
            continue;
        self->connected |= news == SIM_CONNECTED;
        self->ended |= news == SIM_CLOSED;
        if (news == SIM_REFUSED || news == SIM_RESET)
            self->failure = news == SIM_REFUSED ? ECONNREFUSED : ECONNRESET;
        if (news == SIM_BYTES)
            rl_buffer_append(&self->input, bytes);
    }
}

static int fail(int number) {
    errno = number;
    return -1;
}

int __wrap_socket(int family, int type, int protocol) {
    (void)family, (void)type, (void)protocol;
    return sim_descriptor_open();
}

int __wrap_connect(int fd, const struct sockaddr_in *address, socklen_t size) {
    (void)size;
    descriptors[fd].connection = ++connections;
    sim_transmit("connect", connections, ntohs(address->sin_port), (rl_slice){0});
    return fail(EINPROGRESS);
}

int __wrap_setsockopt(int fd, int level, int option, const void *value, socklen_t size) {
    (void)fd, (void)level, (void)option, (void)value, (void)size;
    return 0;
}

/* The module asks only for SO_ERROR. */
int __wrap_getsockopt(int fd, int level, int option, int *value, const socklen_t *size) {
    (void)level, (void)option, (void)size;
    *value = descriptors[fd].failure;
    return 0;
}

int __wrap_getpeername(int fd, const void *address, const socklen_t *size) {
    (void)address, (void)size;
    return descriptors[fd].connected ? 0 : fail(ENOTCONN);
}

ssize_t __wrap_send(int fd, const char *bytes, size_t size, int flags) {
    (void)flags;
    if (descriptors[fd].failure)
        return fail(EPIPE);
    sim_transmit("send", descriptors[fd].connection, 0, (rl_slice){bytes, size});
    return (ssize_t)size;
}

ssize_t __wrap_recv(int fd, void *target, size_t size, int flags) {
    (void)flags;
    descriptor *self = &descriptors[fd];
    if (!self->input.size)
        return self->failure ? fail(self->failure) : self->ended ? 0 : fail(EAGAIN);
    size = size < self->input.size ? size : self->input.size;
    memcpy(target, self->input.data, size);
    memmove(self->input.data, self->input.data + size, self->input.size -= size);
    return (ssize_t)size;
}

/* The module reads only bells. */
ssize_t __wrap_read(int fd, const void *target, size_t size) {
    (void)target;
    descriptors[fd].rung = false;
    return (ssize_t)size;
}

int __wrap_close(int fd) {
    descriptor *self = &descriptors[fd];
    if (!self->used)
        abort();
    if (self->connection)
        sim_transmit("close", self->connection, 0, (rl_slice){0});
    rl_buffer_free(&self->input);
    *self = (descriptor){0};
    sim.descriptors--;
    return 0;
}
