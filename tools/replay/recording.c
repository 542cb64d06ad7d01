#include "tools/replay/recording.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct recording {
    struct trace_file *file;
    uint64_t (*shared_time_ns)(const void *context, const struct core *core);
    uint32_t recorder_count;
    struct recorder **recorders;
};

struct recording *recording_open(const struct recording_options *options, struct problem *problem)
{
    char older_path[PATH_MAX + sizeof(".old")];
    (void)snprintf(older_path, sizeof(older_path), "%s.old", options->path);
    struct trace_file *file = trace_file_create(&(struct trace_file_options){
        .path = options->path,
        .older_path = options->keeps_older ? older_path : NULL,
        .build = build_identity,
        .size_max_bytes = options->size_max_bytes,
    });
    if (file == NULL) {
        refuse(problem, "cannot write a trace to %s: %s; choose another path", options->path,
               errno == EEXIST ? "something else is there" : strerror(errno));
        return NULL;
    }
    struct recording *recording = allocate(1, sizeof(*recording));
    recording->file = file;
    recording->shared_time_ns = options->shared_time_ns;
    return recording;
}

void recording_add_node(struct recording *recording, struct core *const *cores, uint32_t core_count,
                        const struct node_setup *setup, const void *context)
{
    struct recorder_options options = {
        .file = recording->file,
        .setup = setup,
        .setup_bytes = sizeof(*setup),
        .message_hash = message_hash,
        .shared_time_ns = recording->shared_time_ns,
        .context = context,
    };
    recording->recorders =
        reallocate(recording->recorders, recording->recorder_count + 1, sizeof(struct recorder *));
    recording->recorders[recording->recorder_count++] = recorder_start(cores, core_count, &options);
}

int recording_close(struct recording *recording)
{
    for (uint32_t i = 0; i < recording->recorder_count; i++)
        recorder_finish(recording->recorders[i]);
    int error = trace_file_error(recording->file);
    trace_file_close(recording->file);
    free(recording->recorders);
    free(recording);
    return error;
}
