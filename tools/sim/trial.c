#include "tools/sim/trial.h"

#include "tools/sim/batch.h"

#include <ctype.h>
#include <errno.h>

static void copy_without_digits(char kind[PROBLEM_BYTES], const char *text, size_t text_bytes)
{
    for (size_t i = 0; i < text_bytes; i++)
        if (!isdigit((unsigned char)text[i]))
            *kind++ = text[i];
    *kind = '\0';
}

/* A check's text is "at TIME, CHECK fails: WHAT", perhaps with details after a colon. */
static void name_failed_check(struct trial *trial)
{
    const char *text = trial->outcome.problem.text;
    text += strcspn(text, ",");
    text += strspn(text, ", ");
    const char *what = strstr(text, ": ");
    const char *details = what != NULL ? strstr(what + 1, ": ") : NULL;
    size_t bytes = details != NULL ? (size_t)(details - text) : strlen(text);
    copy_without_digits(trial->kind, text, trial->outcome.unmet ? strlen(text) : bytes);
}

/* The first line on stderr names the assertion, if it was one. */
static void name_death(struct trial *trial, FILE *errors)
{
    char line[PROBLEM_BYTES];
    bool said = fseek(errors, 0, SEEK_SET) == 0 && fgets(line, sizeof(line), errors) != NULL;
    const char *text = said ? line : trial->outcome.problem.text;
    copy_without_digits(trial->kind, text, strlen(text));
}

static void keep_outcome(void *context, uint64_t seed, const struct outcome *outcome)
{
    (void)seed;
    *(struct trial *)context = (struct trial){.outcome = *outcome};
}

bool trial_play(struct trial *trial, const char *text, uint64_t seed, struct problem *problem)
{
    struct batch batch = {
        .text = text,
        .text_bytes = strlen(text),
        .options = {.seed = seed},
        .runs = 1,
        .jobs = 1,
        .errors = tmpfile(),
        .report = keep_outcome,
        .context = trial,
    };
    if (batch.errors == NULL)
        return refuse(problem, "cannot make a file in /tmp: %s", strerror(errno));
    bool played = batch_play(&batch, problem);
    if (played && trial->outcome.died)
        name_death(trial, batch.errors);
    else if (played && trial->outcome.failed)
        name_failed_check(trial);
    (void)fclose(batch.errors);
    return played;
}
