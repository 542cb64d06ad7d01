/*
 * The store of a cluster on one machine: one file in a directory that all its nodes share.
 *
 * Beyond the file system's own errors it gives -EBUSY if another process keeps the directory
 * locked, -EBADMSG for a damaged file, -EPROTONOSUPPORT for one of a later format, and -EMSGSIZE
 * for a value that does not fit. It logs each new error with its remedy.
 */
#pragma once

#include "reactor/real/store_backend.h"

/* Creates the directory if its parent exists. NULL with errno set if it fails. */
struct store_backend *store_directory_open(const char *path);
