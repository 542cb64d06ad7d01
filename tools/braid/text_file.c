#include "tools/braid/text_file.h"

#include "reactor/base.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

void text_file_begin(struct text_file *file)
{
    file->stream = open_memstream(&file->text, &file->bytes);
    assert(file->stream != NULL);
}

bool refuse_write(const char *path, struct problem *problem)
{
    bool full = errno == ENOSPC || errno == EDQUOT;
    return refuse(problem, "cannot write %s: %s; %s", path, strerror(errno),
                  full ? "free some space and try again" : "choose a directory that allows it");
}

static bool write_durably(const struct text_file *file, const char *path)
{
    FILE *out = fopen(path, "we");
    if (out == NULL)
        return false;
    bool written = fwrite(file->text, 1, file->bytes, out) == file->bytes && fflush(out) == 0 &&
                   fsync(fileno(out)) == 0;
    return fclose(out) == 0 && written;
}

static bool sync_parent(char *path)
{
    int parent = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return false;
    bool synced = fsync(parent) == 0;
    close(parent);
    return synced;
}

bool text_file_commit(struct text_file *file, const char *path, struct problem *problem)
{
    char draft[PATH_MAX];
    snprintf(draft, sizeof(draft), "%s.new", path);
    bool done = fclose(file->stream) == 0 && write_durably(file, draft) && rename(draft, path) == 0;
    if (!done) {
        refuse_write(path, problem);
        unlink(draft);
    }
    free(file->text);
    return done && (sync_parent(draft) || refuse_write(path, problem));
}
