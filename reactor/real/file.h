/* The back ends for what has a path: files and block devices, unbuffered, and drives in memory. */
#pragma once

#include "reactor/real/device.h"

extern const struct device_backend file_backend;
extern const struct device_backend ram_backend;
extern const struct device_backend source_backend; /* read-only */

/* For back ends that build on these. The first two give a descriptor or a negated errno. */
int32_t file_claim(const char *path, struct device_facts *facts);
int32_t file_claim_to_read(const char *path, struct device_facts *facts);
void file_submit(struct device *device, struct job *job);
int64_t file_execute(struct device *device, const struct operation *operation);
void file_close(struct device *device, bool for_good);
