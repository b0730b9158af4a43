/* The module's heap, as a list, so that each process can be checked for leaks when it ends. */
#include "system.h"

#include <stdint.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void *__real_realloc(void *block, size_t size);
void __real_free(void *block);

/* The linker's bounds of this copy's zeroed variables. */
extern char __bss_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));

/* Each block follows its link. */
static rl_list blocks = {&blocks, &blocks};

static rl_list *unlist(void *block) {
    rl_list *link = block ? (rl_list *)block - 1 : NULL;
    if (link)
        rl_list_remove(link);
    return link;
}

void *__wrap_realloc(void *block, size_t size) {
    rl_list *link = __real_realloc(unlist(block), sizeof *link + size);
    if (!link)
        return NULL;
    *link = (rl_list){0};
    rl_list_push(&blocks, link);
    return link + 1;
}

void *__wrap_malloc(size_t size) {
    return __wrap_realloc(NULL, size);
}

void *__wrap_calloc(size_t count, size_t size) {
    void *block = __wrap_malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

char *__wrap_strndup(const char *text, size_t most) {
    size_t size = strnlen(text, most);
    char *copy = __wrap_calloc(size + 1, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

char *__wrap_strdup(const char *text) {
    return __wrap_strndup(text, strlen(text));
}

void __wrap_free(void *block) {
    __real_free(unlist(block));
}

__attribute__((no_sanitize("address", "undefined"))) static bool is_kept(const void *block) {
    for (uintptr_t at = ((uintptr_t)__bss_start + 7) / 8 * 8; at + sizeof block <= (uintptr_t)_end; at += sizeof block)
        if (*(void **)at == block) /* NOLINT(performance-no-int-to-ptr) */
            return true;
    return false;
}

int sim_sweep_heap(void) {
    int leaked = 0;
    for (rl_list *link; (link = rl_list_pop(&blocks));) {
        leaked += !is_kept(link + 1);
        __real_free(link);
    }
    return leaked;
}
