/* `braid replay`. */
#include "tools/braid/commands.h"
#include "tools/debugger/debugger.h"

#include <errno.h>
#include <unistd.h>

struct script {
    const char *name;
    bool interactive;
    uint32_t lines;
};

/* On a terminal a bad line is only reported. */
static enum exit_status run_line(struct debugger *debugger, struct script *script, char *line)
{
    struct problem problem;
    script->lines++;
    if (line == NULL)
        refuse(&problem, "expected text of under %d bytes", COMMAND_LINE_BYTES);
    else if (debugger_execute(debugger, line, &problem))
        return EXIT_DONE;
    if (script->interactive)
        return fail(EXIT_DONE, "%s", problem.text);
    return fail(debugger->file_failed ? EXIT_REFUSED : EXIT_USAGE, "%s: line %u: %s", script->name,
                script->lines, problem.text);
}

static enum exit_status run_stream(struct debugger *debugger, struct script *script, FILE *in)
{
    enum exit_status status = EXIT_DONE;
    char line[COMMAND_LINE_BYTES];
    while (status == EXIT_DONE && !debugger->quit) {
        if (script->interactive)
            fputs("(replay) ", stdout);
        fflush(stdout);
        if (fgets(line, sizeof(line), in) == NULL)
            break;
        status = run_line(debugger, script, strchr(line, '\n') != NULL || feof(in) ? line : NULL);
    }
    if (ferror(in))
        return fail(EXIT_USAGE, "cannot read %s: %s; give a text file of commands", script->name,
                    strerror(errno));
    return status;
}

static enum exit_status run_file(struct debugger *debugger, const char *path)
{
    FILE *in = fopen(path, "re");
    if (in == NULL)
        return fail(EXIT_USAGE, "cannot read %s: %s; give a text file of commands", path,
                    strerror(errno));
    enum exit_status status = run_stream(debugger, &(struct script){.name = path}, in);
    fclose(in);
    return status;
}

static enum exit_status run_given_commands(struct debugger *debugger, const struct invocation *call)
{
    enum exit_status status = EXIT_DONE;
    struct script script = {.name = "-e"};
    if (option_given(call, "script"))
        status = run_file(debugger, option_text(call, "script"));
    for (int i = 0; i < call->repeat_count && status == EXIT_DONE && !debugger->quit; i++) {
        char line[COMMAND_LINE_BYTES];
        bool fits = snprintf(line, sizeof(line), "%s", call->repeats[i]) < COMMAND_LINE_BYTES;
        status = run_line(debugger, &script, fits ? line : NULL);
    }
    return status;
}

static enum exit_status write_exports(struct debugger *debugger, const struct invocation *call)
{
    struct problem problem;
    struct step_range steps;
    const struct step_range *range = option_given(call, "steps") ? &steps : NULL;
    if (range != NULL &&
        !debugger_parse_range(debugger, option_text(call, "steps"), &steps, &problem))
        return fail(EXIT_USAGE, "--steps: %s", problem.text);
    const char *perfetto = option_text(call, "perfetto");
    const char *sequence = option_text(call, "sequence");
    if ((perfetto != NULL && !debugger_write_perfetto(debugger, perfetto, range, &problem)) ||
        (sequence != NULL && !debugger_write_sequence(debugger, sequence, range, &problem)))
        return fail(EXIT_REFUSED, "%s", problem.text);
    return EXIT_DONE;
}

static bool has_commands(const struct invocation *call)
{
    return option_given(call, "script") || option_given(call, "execute");
}

static bool has_exports(const struct invocation *call)
{
    return option_given(call, "perfetto") || option_given(call, "sequence");
}

static enum exit_status report(const struct invocation *call, const struct overview *overview)
{
    if (call->json)
        print_json(overview_to_json(overview));
    else if (!option_given(call, "check"))
        overview_print(overview, stdout);
    else if (!overview_failed(overview))
        overview_print_end(overview, stdout);
    return EXIT_DONE;
}

static enum exit_status run_stdin(struct debugger *debugger, const struct invocation *call)
{
    struct script script = {.name = "standard input", .interactive = isatty(STDIN_FILENO)};
    if (script.interactive) {
        report(call, debugger->overview);
        if (!isatty(STDOUT_FILENO))
            return EXIT_DONE;
        puts("`help` lists the commands.");
    }
    enum exit_status status = run_stream(debugger, &script, stdin);
    if (script.interactive && !debugger->quit)
        putchar('\n');
    return script.lines == 0 && !script.interactive ? report(call, debugger->overview) : status;
}

static enum exit_status work(struct debugger *debugger, const struct invocation *call)
{
    bool checks = option_given(call, "check");
    if (!has_commands(call) && !has_exports(call) && !checks && !call->json)
        return run_stdin(debugger, call);
    enum exit_status status = run_given_commands(debugger, call);
    if (status == EXIT_DONE)
        status = write_exports(debugger, call);
    if (status == EXIT_DONE && !has_commands(call))
        report(call, debugger->overview);
    if (status == EXIT_DONE && checks && overview_failed(debugger->overview))
        return fail(EXIT_REFUSED, "%s", debugger->overview->outcome.text);
    return status;
}

static enum exit_status run(const struct invocation *call)
{
    if (call->json && has_commands(call))
        return fail(EXIT_USAGE, "--json is for the summary, and commands print text; drop one");
    if (option_given(call, "steps") && !has_exports(call))
        return fail(EXIT_USAGE, "--steps says what to export; add --perfetto or --sequence");
    struct traces traces = {(const char *const *)call->operands, (uint32_t)call->operand_count};
    struct problem problem;
    struct cursor *cursor = cursor_open(traces, &problem);
    if (cursor == NULL)
        return fail(EXIT_REFUSED, "%s", problem.text);
    struct overview *overview = overview_take(cursor);
    cursor_rewind(cursor);
    struct debugger debugger = {.traces = traces, .overview = overview, .cursor = cursor};
    enum exit_status status = work(&debugger, call);
    overview_free(overview);
    cursor_close(cursor);
    return status;
}

const struct command replay_command = {
    .name = "replay",
    .operands = "TRACE...",
    .operands_min = 1,
    .operands_max = OPERANDS_UNLIMITED,
    .summary = "Rerun traces through the real actors: check, debug or export them",
    .details = "Without flags it takes debugger commands from a terminal or standard input, or\n"
               "prints a summary if there are none. `-e help` lists the commands.\n",
    .example = "braid replay run.trace -e 'follow block vol1 0 write'",
    .options =
        {
            {"check", OPTION_FLAG, .help = "exit with 1 at the first divergence, and name it"},
            {"script", OPTION_TEXT, "FILE", .help = "run the debugger commands in this file"},
            {"execute", OPTION_TEXT, "COMMAND", .letter = 'e', .repeats = true,
             .help = "run a debugger command, after the script; repeatable"},
            {"perfetto", OPTION_TEXT, "FILE", .help = "write a timeline for Perfetto or Chrome"},
            {"sequence", OPTION_TEXT, "FILE",
             .help = "write a Mermaid diagram of the followed I/O, or else the first"},
            {"steps", OPTION_TEXT, "FIRST-LAST", .help = "export these steps instead"},
        },
    .run = run,
};
