/* The parts of a status, for people, on stdout. */
#pragma once

#include "proto/status.h"

void report_nodes(const struct cluster_status *status);
void report_drives(const struct cluster_status *status);
void report_volumes(const struct cluster_status *status);

/* A volume that is only planned has no state or identity to show. */
void report_volume(const struct volume_status *volume, bool planned);

/* A line of `label: text`, with the colons of successive lines aligned. */
__attribute__((format(printf, 2, 3))) void report_line(const char *label, const char *format, ...);
