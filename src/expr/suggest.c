#include "expr/suggest.h"

#include "expr/ops.h"

#include <string.h>

enum { LONGEST_NAME = 40 };

static bool same_letter(char a, char b) {
    return (a | 0x20) == (b | 0x20);
}

// Insertions, deletions, changes and swaps of neighbours, without regard to letter case.
static size_t edit_distance(slice a, slice b) {
    uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            int best = (int)(i + j);
            if (i && j)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a.size][b.size];
}

void suggestion_consider(suggestion *s, slice name) {
    if (name.size > LONGEST_NAME || s->typed.size > LONGEST_NAME)
        return;
    size_t distance = edit_distance(s->typed, name);
    if (distance <= s->typed.size / 3 + 1 && (!s->nearest.size || distance < s->distance)) {
        s->nearest = name;
        s->distance = distance;
    }
}

void suggestion_consider_ops(suggestion *s, bool functions) {
    for (op_id op = 0; op != OP_COUNT; op++) {
        if (!op_is_listed(op) || (ops[op].parameters != NULL) != functions)
            continue;
        for (slice rest = slice_of(ops[op].names), name; slice_next(&rest, ' ', &name);)
            if (!strchr("+-*/%<>=!~&|^", name.data[0]))
                suggestion_consider(s, name);
    }
}
