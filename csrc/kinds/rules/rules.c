#include "kinds/rules/rules.h"

rl_slice rl_rule_spell(const rl_value *rule, int64_t unit, rl_spelling *space) {
    if (!rule->given)
        return rl_text("");
    return rule->is_false ? rl_text("-") : RL_NUMBER((rule->number + unit - 1) / unit);
}

bool rl_rules_report(const redisReply *reply, const rl_parameter *rules, rl_results *results) {
    results->open(results);
    for (size_t at = 0; rules[at].name; at++) {
        int64_t number;
        if (rl_reply_is(rl_reply_at(reply, at), REDIS_REPLY_NIL))
            continue;
        if (!rl_reply_number(rl_reply_at(reply, at), &number) || number < 0 || number > RL_YEAR_3000 / RL_MS)
            return false;
        if (rules[at].type == RL_SECONDS)
            results->seconds(results, rules[at].name, number * RL_MS);
        else if (rules[at].type == RL_BOOLEAN)
            results->boolean(results, rules[at].name, true);
        else
            results->integer(results, rules[at].name, number);
    }
    results->close(results, NULL);
    return true;
}

const char *rl_rules_check_hours(const rl_value *opens, const rl_value *closes) {
    bool has_both = closes->given && !closes->is_false && opens->number;
    return has_both && closes->number <= opens->number ? "closes must be later than opens" : NULL;
}
