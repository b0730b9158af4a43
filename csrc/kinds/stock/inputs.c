#include "kinds/stock/inputs.h"

#define MOST_WAITED_FOR 100

const rl_parameter rl_takes_order[] = {RL_ORDER_PARAMETER, {0}};
const rl_parameter rl_takes_confirmation[] = {RL_ORDER_PARAMETER, {"late", RL_BOOLEAN, RL_LATE, .named = true}, {0}};
const rl_parameter rl_takes_extension[] = {
    RL_ORDER_PARAMETER,
    {"seconds", RL_SECONDS, RL_SPAN, RL_MS, RL_YEAR, .required = true},
    {0},
};

const char *rl_purchase_objection(const rl_handle *handle, const rl_value *values) {
    const rl_value *count = &values[RL_COUNT_SLOT], *units = &values[RL_UNITS];
    if (!values[RL_ORDER].given)
        return "order, the id that makes a repeat harmless, is required: { order = id, buyer = id }";
    if (units->given && count->given && units->number != count->number)
        return "count must be the number of units, or be left out";
    if (values[RL_WAITS].number && (units->given || count->number > MOST_WAITED_FOR))
        return "an order for the wait_list goes by a count of at most 100, and cannot name its units";
    bool limited = handle->settings[RL_PER_BUYER];
    for (size_t at = 0; at < handle->count; at++)
        limited = limited || handle->members[at]->settings[RL_PER_BUYER];
    return limited && !values[RL_BUYER].given ? "buyer is required, since this stock has a per_buyer limit" : NULL;
}

void rl_order_settle(rl_handle *handle, const rl_op *op, const rl_value *values) {
    rl_slice marks = rl_refusal_part(op->reply, '@');
    for (size_t at = 0; at < (handle->count ? handle->count : 1); at++) {
        const redisReply *report = handle->count ? rl_reply_at(op->reply, at) : op->reply;
        rl_slice mark = op->error.code ? rl_slice_cut(&marks, ',') : rl_order_mark(report);
        rl_marks_note(handle->count ? rl_handle_given_member(handle, at) : handle, mark, values);
    }
}

void rl_purchase_settle(rl_handle *handle, const rl_op *op, const rl_value *values) {
    rl_handle_client(handle)->stats.grants += !op->error.code;
    rl_order_settle(handle, op, values);
}

static char *append_number(char *end, int64_t number) {
    rl_digits digits;
    *end = ' ';
    return rl_append(end + 1, rl_decimal(&digits, number));
}

/* "<action> <count> <per_buyer> <span> <flags> <marks> <units>", then a space and the data if there is any, or an
 * extend's id. A cart gives its data apart. */
rl_slice rl_order_terms(const rl_inputs *inputs) {
    static char
        text[128 + RL_MARKS_SIZE + RL_MAX_ORDER_UNITS * (3 * RL_MAX_ID + 1) + RL_MAX_ORDER_DATA]; /* the mutex's */
    const rl_handle *stock = inputs->handle;
    const rl_value *values = inputs->values;
    bool is_line = stock->settings[RL_LINE_COUNT];
    rl_value wanted = values[values[RL_UNITS].given ? RL_UNITS : RL_COUNT_SLOT];
    if (is_line && inputs->method->takes)
        wanted = (rl_value){.ambiguous = stock->setting_ambiguous,
                            .number = stock->settings[RL_LINE_COUNT],
                            .text = rl_buffer_slice(&stock->setting_text)};

    char *end = append_number(rl_append(text, rl_text(inputs->action)), wanted.number);
    end = append_number(end, stock->settings[RL_PER_BUYER]);
    end = append_number(end,
                        rl_ceil_ms(values[RL_SPAN].given ? values[RL_SPAN].number : stock->settings[RL_RESERVATION]));
    *end++ = ' ';
    const int64_t flags[] = {values[RL_LATE].number, values[RL_WAITS].number, values[RL_REMOVES].number,
                             inputs->in_doubt, wanted.ambiguous};
    for (size_t at = 0; at < RL_COUNT(flags); at++)
        if (flags[at])
            *end++ = "lwrda"[at];
    *end++ = ' ';
    end += rl_marks_spell(stock, end).size;
    end = rl_append(rl_append(end, rl_text(" ")), wanted.text);
    if (values[RL_DATA].given && !is_line)
        end = rl_append(rl_append(end, rl_text(" ")), values[RL_DATA].text);
    else if (values[RL_SPAN].given && !is_line)
        end = rl_append(rl_append(end, rl_text(" ")), inputs->id);
    return (rl_slice){text, (size_t)(end - text)};
}
