#include "tools/braid/hint.h"

#include "reactor/base.h"

#include <ctype.h>
#include <string.h>

enum {
    COMPARED_BYTES = 64
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, where swapping two neighbours counts as one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, COMPARED_BYTES);
    size_t columns = strnlen(b, COMPARED_BYTES);
    uint8_t cost[COMPARED_BYTES + 1][COMPARED_BYTES + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = MIN(least, cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    }
    return cost[rows][columns];
}

void hint_consider(struct hint *hint, const char *name)
{
    size_t length = strlen(hint->typed);
    bool abbreviated = length >= 3 && strncmp(hint->typed, name, length) == 0;
    size_t distance = abbreviated ? 1 : edit_distance(hint->typed, name);
    if (distance <= (length > 4 ? 2 : 1) && (hint->best == NULL || distance < hint->distance)) {
        hint->best = name;
        hint->distance = distance;
    }
}
