/* transcript.c - what the lines of protocol.h say about one run of the probe; no I/O */
#include "checks/mpi/transcript.h"

#include <signal.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/text.h"

#define MAX_TEXT 1000
#define MAX_FILES 2000
#define MAX_INTERFACES 16

struct transcript *transcript_create(enum phase goal)
{
    struct transcript *transcript = g_new0(struct transcript, 1);

    transcript->goal = goal;
    transcript->interfaces = hostlist_new();
    transcript->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return transcript;
}

void transcript_destroy(struct transcript *transcript)
{
    if (!transcript)
        return;
    g_free(transcript->problem);
    g_free(transcript->version);
    g_free(transcript->wire_up);
    g_free(transcript->transport);
    g_free(transcript->output);
    g_ptr_array_unref(transcript->interfaces);
    g_hash_table_unref(transcript->files);
    g_free(transcript);
}

static void conclude(struct transcript *transcript, enum outcome outcome, enum phase phase,
                     const char *problem)
{
    /* Trouble in finalize is noted, but is no verdict on what came before. */
    if (transcript->outcome == OUTCOME_OPEN && phase < transcript->goal) {
        transcript->outcome = outcome;
        transcript->phase = phase;
        g_clear_pointer(&transcript->problem, g_free);
    }
    if (!transcript->problem && phase < PHASE_DONE)
        transcript->problem = g_strdup(problem);
}

void transcript_abandon(struct transcript *transcript, const char *cause)
{
    conclude(transcript, OUTCOME_CANNOT, transcript->phase, cause);
}

/* A rank can only move on one phase at a time, so a pass needs every phase from every rank. */
static void begin(struct transcript *transcript, int rank, const char *name)
{
    enum phase *reached = &transcript->reached[rank];

    if (*reached == PHASE_DONE || strcmp(name, phase_name(*reached + 1)) != 0)
        return;
    (*reached)++;
    if (transcript->outcome != OUTCOME_OPEN && transcript->outcome != OUTCOME_PASSED)
        return;
    transcript->phase = PHASE_DONE;
    for (int i = 0; i < PROOF_RANKS; i++)
        transcript->phase = MIN(transcript->phase, transcript->reached[i]);
    if (transcript->phase >= transcript->goal)
        transcript->outcome = OUTCOME_PASSED;
}

/* SIGKILL and SIGTERM come from outside, such as the out-of-memory killer, not from a library. */
static void end(struct transcript *transcript, int rank, bool signalled, int number)
{
    enum phase phase = transcript->reached[rank];
    bool outside = phase == PHASE_START || (signalled && (number == SIGKILL || number == SIGTERM));
    g_autofree char *problem =
        signalled
            ? g_strdup_printf("rank %d died of signal %d (%s)", rank, number, g_strsignal(number))
            : g_strdup_printf("rank %d exited with status %d", rank, number);

    conclude(transcript, outside ? OUTCOME_CANNOT : OUTCOME_FAILED, phase, problem);
}

static void end_launcher(struct transcript *transcript, const char *status)
{
    g_autofree char *problem = g_strconcat("the launcher exited with status ", status, NULL);

    conclude(transcript, OUTCOME_FAILED, transcript->phase, problem);
}

static void keep_first(char **field, const char *text)
{
    if (!*field)
        *field = g_strdup(text);
}

/* Each rank reports on what it received, and TCP in either direction is a fall to TCP. */
static void note_transport(struct transcript *transcript, const char *name)
{
    if (g_str_has_prefix(name, "tcp") && !transcript_used(transcript, "tcp"))
        g_clear_pointer(&transcript->transport, g_free);
    keep_first(&transcript->transport, name);
}

static void take_line(struct transcript *transcript, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    const char *verb = NULL;
    g_autofree char *text = NULL;
    gint64 rank = 0;

    if (g_strv_length(words) != 3
        || !g_ascii_string_to_signed(words[0], 10, 0, PROOF_RANKS - 1, &rank, NULL))
        return;
    verb = words[1];
    text = strcmp(verb, "file") == 0 ? g_strdup(words[2]) : text_line(words[2], MAX_TEXT);
    if (strcmp(verb, "begin") == 0)
        begin(transcript, (int)rank, text);
    else if (strcmp(verb, "file") == 0 && g_hash_table_size(transcript->files) < MAX_FILES)
        g_hash_table_add(transcript->files, g_strdup(text));
    else if (strcmp(verb, "version") == 0)
        keep_first(&transcript->version, text);
    else if (strcmp(verb, "wire-up") == 0)
        keep_first(&transcript->wire_up, text);
    else if (strcmp(verb, "transport") == 0)
        note_transport(transcript, text);
    else if (strcmp(verb, "interface") == 0 && transcript->interfaces->len < MAX_INTERFACES)
        hostlist_add(transcript->interfaces, text);
    else if (strcmp(verb, "launcher") == 0)
        end_launcher(transcript, text);
    else if (strcmp(verb, "fail") == 0)
        conclude(transcript, OUTCOME_FAILED, transcript->reached[rank], text);
    else if (strcmp(verb, "corrupt") == 0)
        conclude(transcript, OUTCOME_CORRUPT, transcript->reached[rank], text);
    else if (strcmp(verb, "cannot") == 0)
        conclude(transcript, OUTCOME_CANNOT, transcript->reached[rank], text);
    else if (strcmp(verb, "exit") == 0 || strcmp(verb, "signal") == 0)
        end(transcript, (int)rank, *verb == 's', (int)g_ascii_strtoll(text, NULL, 10));
}

void transcript_consume(struct transcript *transcript, GString *text)
{
    char *line = text->str;
    char *end_of_line = NULL;

    while ((end_of_line = memchr(line, '\n', (size_t)(text->str + text->len - line)))) {
        *end_of_line = '\0';
        take_line(transcript, line);
        line = end_of_line + 1;
    }
    g_string_erase(text, 0, line - text->str);
}

bool transcript_used(const struct transcript *transcript, const char *kind)
{
    return transcript->transport && g_str_has_prefix(transcript->transport, kind);
}

bool transcript_is_final(const struct transcript *transcript)
{
    if (transcript->outcome == OUTCOME_PASSED)
        return transcript->goal < PHASE_FINALIZE || transcript->phase == PHASE_DONE
               || transcript->problem;
    return transcript->outcome != OUTCOME_OPEN;
}
