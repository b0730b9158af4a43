/* Intrusive circular lists. A head needs rl_list_init; a zeroed member counts as unlinked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct rl_list {
    struct rl_list *prev, *next;
} rl_list;

#define RL_CONTAINER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define RL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The body may unlink the member it is on, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `at` is a name to declare */
#define RL_EACH(at, head)                                                                                              \
    for (rl_list *at = (head)->next, *at##_next = at->next; at != (head); at = at##_next, at##_next = at->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void rl_list_init(rl_list *head) {
    head->prev = head->next = head;
}

static inline bool rl_list_empty(const rl_list *head) {
    return head->next == head;
}

static inline bool rl_list_linked(const rl_list *member) {
    return member->next != NULL;
}

static inline void rl_list_remove(rl_list *member) {
    if (!rl_list_linked(member))
        return;
    member->prev->next = member->next;
    member->next->prev = member->prev;
    member->prev = member->next = NULL;
}

/* Appends, taking the member out of any list it is in. */
static inline void rl_list_push(rl_list *head, rl_list *member) {
    rl_list_remove(member);
    member->prev = head->prev;
    member->next = head;
    head->prev->next = member;
    head->prev = member;
}

static inline rl_list *rl_list_pop(rl_list *head) {
    if (rl_list_empty(head))
        return NULL;
    rl_list *first = head->next;
    head->next = first->next;
    first->next->prev = head;
    first->prev = first->next = NULL;
    return first;
}

/* Moves every member to a fresh head, for loops whose body may change the original list. */
static inline void rl_list_take(rl_list *fresh, rl_list *head) {
    rl_list_init(fresh);
    if (rl_list_empty(head))
        return;
    *fresh = *head;
    fresh->next->prev = fresh->prev->next = fresh;
    rl_list_init(head);
}

static inline size_t rl_list_length(const rl_list *head) {
    size_t length = 0;
    for (const rl_list *at = head->next; at != head; at = at->next)
        length++;
    return length;
}
