/* An intrusive pairing heap, earliest key first. It never allocates, so arming a timer cannot fail. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

typedef struct rl_heap_node {
    rl_time key;
    struct rl_heap_node *child, *next;
    struct rl_heap_node *before; /* the parent of a first child, else the previous sibling */
} rl_heap_node;

typedef struct rl_heap {
    rl_heap_node *top;
} rl_heap;

static inline bool rl_heap_contains(const rl_heap *heap, const rl_heap_node *node) {
    return node->before || heap->top == node;
}

/* Inserts the node, or moves it if it is there. */
void rl_heap_set(rl_heap *heap, rl_heap_node *node, rl_time key);
/* Does nothing to a node that is not there. */
void rl_heap_remove(rl_heap *heap, rl_heap_node *node);
