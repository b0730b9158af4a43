#include "base/heap.h"

#include <stddef.h>

/* Both arguments are roots without siblings, and so is the result. */
static rl_heap_node *meld(rl_heap_node *a, rl_heap_node *b) {
    if (!a || !b)
        return a ? a : b;
    rl_heap_node *root = b->key < a->key ? b : a, *child = root == a ? b : a;
    child->before = root;
    child->next = root->child;
    if (root->child)
        root->child->before = child;
    root->child = child;
    return root;
}

static rl_heap_node *shift(rl_heap_node **siblings) {
    rl_heap_node *first = *siblings;
    if (first) {
        *siblings = first->next;
        first->next = first->before = NULL;
    }
    return first;
}

static rl_heap_node *meld_siblings(rl_heap_node *siblings) {
    rl_heap_node *pairs = NULL, *root = NULL;
    while (siblings) {
        rl_heap_node *first = shift(&siblings);
        rl_heap_node *pair = meld(first, shift(&siblings));
        pair->next = pairs;
        pairs = pair;
    }
    while (pairs)
        root = meld(root, shift(&pairs));
    return root;
}

void rl_heap_remove(rl_heap *heap, rl_heap_node *node) {
    if (heap->top == node) {
        heap->top = NULL;
    } else if (node->before) {
        *(node->before->child == node ? &node->before->child : &node->before->next) = node->next;
        if (node->next)
            node->next->before = node->before;
    } else {
        return;
    }
    heap->top = meld(heap->top, meld_siblings(node->child));
    node->child = node->next = node->before = NULL;
}

void rl_heap_set(rl_heap *heap, rl_heap_node *node, rl_time key) {
    rl_heap_remove(heap, node);
    node->key = key;
    heap->top = meld(heap->top, node);
}
