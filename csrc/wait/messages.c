#include "wait/messages.h"

#define LONGEST_MS (INT64_C(10) * 365 * 24 * 3600 * 1000)

bool rl_response_is_grant(const redisReply *reply) {
    return rl_reply_is(reply, REDIS_REPLY_INTEGER) || rl_reply_count(reply) == 2;
}

bool rl_response_parse(const redisReply *reply, rl_response *response) {
    *response = (rl_response){.granted = rl_response_is_grant(reply), .ask_again = RL_NEVER};
    if (rl_reply_is(reply, REDIS_REPLY_INTEGER))
        return rl_reply_number(reply, &response->value);
    if (response->granted)
        return rl_reply_number(reply->element[0], &response->value) &&
               rl_reply_number(reply->element[1], &response->memo);
    int64_t left_ms;
    if (!rl_reply_number(rl_reply_at(reply, 0), &left_ms) ||
        !rl_reply_number(rl_reply_at(reply, 1), &response->value) ||
        !rl_reply_number(rl_reply_at(reply, 2), &response->memo))
        return false;
    response->suspects = rl_reply_count(reply) > 3;
    if (left_ms >= 0 && left_ms < LONGEST_MS)
        response->ask_again = (left_ms + 1) * RL_MS;
    return true;
}

bool rl_notice_parse(rl_slice message, rl_slice *id, rl_notice *notice) {
    rl_slice verb = rl_slice_cut(&message, ' ');
    *id = rl_slice_cut(&message, ' ');
    *notice = (rl_notice){.granted = rl_slice_is(verb, "grant")};
    if (notice->granted)
        return rl_slice_number(rl_slice_cut(&message, ' '), &notice->span) && rl_slice_number(message, &notice->token);
    int64_t delay_ms;
    if (!rl_slice_is(verb, "next") || !rl_slice_number(message, &delay_ms) || delay_ms > 1000)
        return false;
    notice->span = delay_ms * RL_MS;
    return true;
}
