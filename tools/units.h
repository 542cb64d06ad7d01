/* Numbers, sizes and times as people write them. A problem quotes the text that it refuses. */
#pragma once

#include "cluster/quantity.h"
#include "proto/problem.h"

#include <stdint.h>

/* Decimal digits and nothing else. */
bool number_parse(const char *text, uint64_t *number, struct problem *problem);

/* Always binary: `4096`, `128k`, `128KB`, `128KiB`, `1.5T`. A fraction of a byte is dropped. */
bool size_parse(const char *text, uint64_t *bytes, struct problem *problem);

/* `500ms`, `1.5s`, `5m`, `2h`; also ns, us and d. A bare number is seconds. */
bool time_parse(const char *text, uint64_t *ns, struct problem *problem);
