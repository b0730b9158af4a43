/* The system as one copy of the module sees it. The files beside this one stand in for it. */
#pragma once

#include "net/loop.h"

typedef enum sim_news { SIM_CONNECTED, SIM_REFUSED, SIM_BYTES, SIM_CLOSED, SIM_RESET } sim_news;

typedef struct sim_machine {
    rl_time now, wall_offset, alarm;
    uint64_t entropy;
    int pid;
    int descriptors;
} sim_machine;

extern sim_machine sim;

/* Runs the background thread until it would sleep. */
void sim_run_thread(void);
bool sim_thread_is_ready(void);
/* Whether the loop that a blocking caller sleeps on has something for it. */
bool sim_sleeper_is_ready(void);

/* Frees what is still on the heap, and counts the blocks that no static variable was keeping. */
int sim_sweep_heap(void);

int sim_descriptor_open(void);
void sim_ring(int fd);
bool sim_readable(int fd);
bool sim_writable(int fd);
void sim_receive(int connection, sim_news news, rl_slice bytes);

/* In guest.c. The first lets the rest of the world run, and is false if a signal ended the sleep. */
bool sim_sleep(rl_time until);
void sim_transmit(const char *what, int connection, int port, rl_slice bytes);
