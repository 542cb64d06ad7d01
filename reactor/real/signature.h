/* What libblkid knows to look for on a device: file systems, RAID, swap, partition tables. */
#pragma once

#include "reactor/seam.h"

/* Both block, and need the device to themselves. They give 0 or a negated errno. */

/* Names the first that it finds, or leaves `signature` empty. */
int signature_find(int32_t handle, char signature[SIGNATURE_BYTES]);

int signature_wipe_all(int32_t handle);
