/* The status that users see. It errs on the side of bad news: what is not known is not online. */
#pragma once

#include "cluster/outlook.h"
#include "proto/admin.h"

/* The caller frees `status` with record_free(). */
void status_build(const struct outlook *outlook, uint64_t now_ns, struct cluster_status *status);

/* `volume` need not be in the map, but its nodes and drives must. */
void status_of_volume(const struct outlook *outlook, const struct map_volume *volume,
                      struct volume_status *status);

/* What is wrong with the drive and what to do, to follow its name. */
void status_describe_fault(const struct peer_drive *drive, char text[PROBLEM_BYTES]);

/* Answers ADMIN_VOLUME_BAD_BLOCKS, from the owner's report. Free the reply with record_free(). */
void status_of_losses(const struct outlook *outlook, const char *name, struct admin_reply *reply);
