/* The memory that the simulator shares with one Redis. The two take turns, so nothing in it needs a lock. */
#pragma once

#include <semaphore.h>
#include <stdint.h>

#define SIM_TURN_DESCRIPTOR 100

typedef struct sim_turn {
    sem_t go, idle;
    int64_t now_us;   /* since the epoch */
    char entropy[64]; /* what it reads for /dev/urandom, and so its run_id and the order of its hashes */
} sim_turn;
