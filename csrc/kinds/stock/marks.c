#include "kinds/stock/marks.h"

#include "kinds/stock/inputs.h"

#include <stdlib.h>

#define MOST_STOCKS 10000
#define MOST_MARKS 4

typedef struct mark {
    uint64_t noted_at; /* by the client's serial */
    int64_t change;
    uint8_t size;
    char lineage[39]; /* with its final dot */
} mark;

typedef struct stock_marks {
    rl_map_entry entry;
    rl_list by_age, unshown;
    size_t count;
    mark marks[MOST_MARKS];
    char name[];
} stock_marks;

/* It outlives handles, which nginx makes for each request, and refers to none, or the client would never be freed. */
typedef struct memory {
    rl_memory base;
    rl_client *client;
    rl_map stocks;
    rl_list by_age, unshown; /* the second has those that a new connection has yet to show, one at a time */
    rl_task next;
    rl_handle *showing;
    rl_op *call;
} memory;

static void drop(memory *self, stock_marks *known) {
    rl_map_remove(&self->stocks, &known->entry);
    rl_list_remove(&known->by_age);
    rl_list_remove(&known->unshown);
    free(known);
}

static void destroy(rl_memory *base) {
    memory *self = (memory *)base;
    rl_task_cancel(&self->next);
    RL_EACH(at, &self->by_age)
        drop(self, RL_CONTAINER(at, stock_marks, by_age));
    free(self);
}

static void show_next(rl_task *task);

static void on_shown(void *observer, rl_op *call) {
    memory *self = observer;
    bool goes_on = call->error.code != RL_CLOSED && !call->error.passing;
    rl_op_free(&self->call);
    rl_handle_unref(self->showing);
    if (goes_on)
        rl_task_post(&self->next, show_next);
}

static void show_next(rl_task *task) {
    memory *self = RL_CONTAINER(task, memory, next);
    rl_client *client = self->client;
    if (self->call || !client->refs || !client->router.open || rl_list_empty(&self->unshown))
        return;
    stock_marks *known = RL_CONTAINER(rl_list_pop(&self->unshown), stock_marks, unshown);
    rl_slice name = rl_slice_from(known->entry.key, client->settings.prefix_size);
    self->showing = rl_handle_new(client, &rl_stock, name, &client->settings.options, 0);
    if (self->showing && (self->call = rl_stock_show_marks(self->showing)))
        rl_op_observe(self->call, on_shown, self);
    else
        rl_handle_unref(self->showing);
}

/* On a cluster, a first connection may be to a primary that has just been promoted. */
static void on_connected(rl_memory *base, bool again) {
    memory *self = (memory *)base;
    if (!again && !rl_router_sharded(&self->client->router))
        return;
    for (rl_list *at = self->by_age.prev; at != &self->by_age; at = at->prev)
        rl_list_push(&self->unshown, &RL_CONTAINER(at, stock_marks, by_age)->unshown);
    rl_task_post(&self->next, show_next);
}

static memory *memory_of(const rl_handle *stock) {
    rl_memory *found = rl_handle_client(stock)->memories;
    while (found && found->destroy != destroy)
        found = found->next;
    return (memory *)found;
}

static stock_marks *find(memory *self, const rl_handle *stock) {
    rl_map_entry *entry = self ? rl_map_find(&self->stocks, stock->name->entry.key) : NULL;
    return entry ? RL_CONTAINER(entry, stock_marks, entry) : NULL;
}

static memory *begin_memory(rl_client *client) {
    memory *self = rl_allocate(sizeof *self);
    if (!self)
        return NULL;
    self->base = (rl_memory){client->memories, on_connected, destroy};
    self->client = client;
    client->memories = &self->base;
    rl_list_init(&self->by_age);
    rl_list_init(&self->unshown);
    return self;
}

/* NULL without memory. */
static stock_marks *use(const rl_handle *stock) {
    memory *self = memory_of(stock);
    stock_marks *known = find(self, stock);
    rl_slice name = stock->name->entry.key;
    if (!self && !(self = begin_memory(rl_handle_client(stock))))
        return NULL;
    if (!known && self->stocks.count == MOST_STOCKS)
        drop(self, RL_CONTAINER(self->by_age.next, stock_marks, by_age));
    if (!known && (known = rl_allocate(sizeof *known + name.size)))
        rl_map_add(&self->stocks, &known->entry, (rl_slice){memcpy(known->name, name.data, name.size), name.size});
    if (known)
        rl_list_push(&self->by_age, &known->by_age);
    return known;
}

void rl_marks_prepare(const rl_handle *handle, rl_value *values) {
    values[RL_SHOWN].number = (int64_t)rl_handle_client(handle)->serial;
}

rl_slice rl_marks_spell(const rl_handle *stock, char *space) {
    const stock_marks *known = find(memory_of(stock), stock);
    char *end = space;
    for (size_t at = 0; known && at < known->count; at++) {
        const mark *each = &known->marks[at];
        rl_digits digits;
        end = rl_append(rl_append(end, rl_text(at ? "," : "")), (rl_slice){each->lineage, each->size});
        end = rl_append(end, rl_decimal(&digits, each->change));
    }
    return (rl_slice){space, (size_t)(end - space)};
}

static bool parse(rl_slice text, mark *parsed) {
    rl_slice rest = text;
    int64_t born, epoch;
    if (!rl_slice_number(rl_slice_cut(&rest, '.'), &born) || !rl_slice_number(rl_slice_cut(&rest, '.'), &epoch) ||
        !rl_slice_number(rest, &parsed->change))
        return false;
    parsed->size = (uint8_t)(text.size - rest.size);
    memcpy(parsed->lineage, text.data, parsed->size);
    return true;
}

void rl_marks_note(const rl_handle *stock, rl_slice text, const rl_value *values) {
    mark latest = {.noted_at = rl_handle_client(stock)->serial};
    stock_marks *known = parse(text, &latest) ? use(stock) : NULL;
    if (!known)
        return;
    size_t kept = 0;
    for (size_t at = 0; at < known->count; at++) {
        const mark *each = &known->marks[at];
        if (each->size == latest.size && memcmp(each->lineage, latest.lineage, latest.size) == 0)
            latest = each->change >= latest.change ? *each : latest;
        else if (each->noted_at > (uint64_t)values[RL_SHOWN].number && kept < MOST_MARKS - 1)
            known->marks[kept++] = *each;
    }
    known->marks[kept] = latest;
    known->count = kept + 1;
}

void rl_marks_forget(const rl_handle *stock) {
    stock_marks *known = find(memory_of(stock), stock);
    if (known)
        drop(memory_of(stock), known);
}
