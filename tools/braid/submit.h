/* What the commands that change the cluster share. The node judges each request; they carry it. */
#pragma once

#include "tools/braid/await.h"

/* Copies `length` bytes of a name into a field of a request, if they fit. */
bool copy_name(char *field, size_t capacity_bytes, const char *text, size_t length,
               struct problem *problem);

/* The same for all of `text`. NULL leaves the field empty. */
bool take_name(char *field, size_t capacity_bytes, const char *text, struct problem *problem);
#define TAKE_NAME(field, text, problem) take_name((field), sizeof(field), (text), (problem))

struct receipt {
    struct volume_status volume; /* if the change was to one */
    uint64_t map_revision;       /* that holds the change */
};

/* Sends the change, and prints its error or its warning. */
enum exit_status submit(struct client *client, struct admin_request *request,
                        struct receipt *receipt);

/*
 * Waits, for the command's --timeout or else a minute, until the receipt's volume serves and meets
 * the rest of `goal`, and then updates the receipt. Prints the problem if there is one.
 */
enum exit_status await_effect(const struct invocation *call, struct client *client,
                              struct goal goal, struct receipt *receipt);

/* As a vigil's judge. The subject is the volume as the wait began, and it must still be there. */
typedef enum prospect work_judge(const void *subject, const struct cluster_status *status,
                                 struct problem *lack);

/* Shows progress as WAIT_OPTIONS say until the judge is met, and then updates the receipt. */
enum exit_status await_work(const struct invocation *call, struct client *client, work_judge *judge,
                            struct receipt *receipt);

/* The same for the migration that the receipt shows, if any; then briefly for a new home. */
enum exit_status await_migration(const struct invocation *call, struct client *client,
                                 struct receipt *receipt);

/* A status that shows the change, for the caller to free. Prints the problem if there is one. */
enum exit_status status_after(struct client *client, const struct receipt *receipt,
                              struct cluster_status *status);
