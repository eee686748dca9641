/* diagnosis.c - prove MPI in a user's own environment, and find what in it is to blame */
#include "checks/env/diagnosis.h"

#include <string.h>
#include <unistd.h>

#include "checks/fabric/ports.h"
#include "checks/mpi/cure.h"
#include "common/quantity.h"
#include "common/text.h"

#define MAX_CULPRITS 6
#define TIMEOUT (20 * SECOND)
#define LEAST_PATIENCE (5 * SECOND)

struct inquest {
    const struct diagnosis *diagnosis;
    const struct patient *patient;
    const struct finding_kind *complaint;
    bool wanted[TRIAL_COUNT];
    struct helper_options options;
    int runs;
};

G_GNUC_PRINTF(2, 3) static void tell(const struct diagnosis *diagnosis, const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    if (diagnosis->progress)
        diagnosis->progress(text);
}

static bool is_writable(const char *folder)
{
    return folder && access(folder, W_OK | X_OK) == 0;
}

/* HOME is kept for the settings in it. What sets up a start by srun would hinder ours. */
static char **environment_of(const struct launch *launch)
{
    GPtrArray *env = g_ptr_array_new();

    for (char **entry = launch->setting.env; *entry; entry++) {
        bool wanted = g_str_has_prefix(*entry, "HOME=")
                          ? is_writable(*entry + strlen("HOME="))
                          : !installation_is_incidental(*entry)
                                && !strstr(*entry, "HYDRA_BOOTSTRAP")
                                && !g_str_has_prefix(*entry, "I_MPI_PMI");

        if (wanted && script_is_assignment(*entry) && !g_str_has_suffix(*entry, "=" SCRIPT_UNKNOWN))
            g_ptr_array_add(env, g_strdup(*entry));
    }
    g_ptr_array_add(env, NULL);
    return (char **)g_ptr_array_free(env, FALSE);
}

/* Whether MPI works without `removed`, nor the `suspects` from `first` on. Both hold entries of the
 * patient's environment. */
static bool passes_without(struct inquest *inquest, const GPtrArray *removed,
                           const GPtrArray *suspects, guint first)
{
    g_autoptr(GHashTable) gone = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) env = g_ptr_array_new();
    bool passed = false;

    for (guint i = 0; removed && i < removed->len; i++)
        g_hash_table_add(gone, removed->pdata[i]);
    for (guint i = first; suspects && i < suspects->len; i++)
        g_hash_table_add(gone, suspects->pdata[i]);
    for (char **entry = inquest->patient->installation->env; *entry; entry++) {
        if (!g_hash_table_contains(gone, *entry))
            g_ptr_array_add(env, *entry);
    }
    g_ptr_array_add(env, NULL);
    passed = patient_passes(inquest->patient, inquest->complaint, (char **)env->pdata,
                            inquest->wanted, &inquest->options);
    tell(inquest->diagnosis, "run %d, without %u of your variables: %s", ++inquest->runs,
         g_hash_table_size(gone), passed ? "works" : "fails");
    return passed;
}

/* MPI works with none of the suspects and fails with all, so adding some one of them breaks it. */
static guint bisect(struct inquest *inquest, const GPtrArray *culprits, const GPtrArray *suspects)
{
    guint good = 0;
    guint bad = suspects->len;

    while (bad - good > 1) {
        guint middle = (good + bad) / 2;

        *(passes_without(inquest, culprits, suspects, middle) ? &good : &bad) = middle;
    }
    return good;
}

/* Some variables work only together, so one that was removed early may be innocent after all. */
static void acquit(struct inquest *inquest, GPtrArray *culprits)
{
    for (guint i = culprits->len - 1; i > 0; i--) {
        char *entry = g_ptr_array_remove_index(culprits, i - 1);

        if (!passes_without(inquest, culprits, NULL, 0))
            g_ptr_array_insert(culprits, (int)i - 1, entry);
    }
}

/* The fewest of `suspects` without which MPI works, or NULL. */
static GPtrArray *narrow(struct inquest *inquest, GPtrArray *suspects)
{
    g_autoptr(GPtrArray) culprits = g_ptr_array_new();
    int64_t started = g_get_monotonic_time();

    if (suspects->len == 0 || !passes_without(inquest, NULL, suspects, 0))
        return NULL;
    /* Now that the time of a good run is known, hangs need not take the whole timeout. */
    inquest->options.timeout =
        MIN(inquest->options.timeout, LEAST_PATIENCE + 4 * (g_get_monotonic_time() - started));
    do {
        if (culprits->len == MAX_CULPRITS)
            return NULL;
        g_ptr_array_add(culprits,
                        g_ptr_array_remove_index(suspects, bisect(inquest, culprits, suspects)));
    } while (suspects->len > 0 && !passes_without(inquest, culprits, NULL, 0));
    acquit(inquest, culprits);
    return g_steal_pointer(&culprits);
}

static bool is_blamed(const char *entry, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        const char *name = member_text(((struct finding *)findings->pdata[i])->details, "variable");

        if (*name && g_str_has_prefix(entry, name) && entry[strlen(name)] == '=')
            return true;
    }
    return false;
}

/* The circle widens: what the env check blames, MPI's settings, all but the search paths, all. */
static GPtrArray *find_culprits(struct inquest *inquest, const GPtrArray *findings)
{
    GPtrArray *culprits = NULL;
    guint before = 0;

    for (int circle = 0; circle < 4 && !culprits; circle++) {
        g_autoptr(GPtrArray) suspects = g_ptr_array_new();

        for (char **entry = inquest->patient->installation->env; *entry; entry++) {
            bool is_path =
                g_str_has_prefix(*entry, "PATH=") || g_str_has_prefix(*entry, "LD_LIBRARY_PATH=");

            if (is_blamed(*entry, findings) || (circle >= 1 && candidates_is_setting(*entry))
                || (circle >= 2 && !is_path) || circle == 3)
                g_ptr_array_add(suspects, *entry);
        }
        if (suspects->len > before) {
            before = suspects->len;
            culprits = narrow(inquest, suspects);
        }
    }
    return culprits;
}

static void convict(struct finding *finding, const GPtrArray *culprits)
{
    g_autoptr(GString) named = g_string_new(NULL);
    g_autofree char *symptom = g_strdup(finding->summary);
    json_t *workaround = json_object();
    const char *remedy = "remove that from your job script, your modules or your shell's profile";

    for (guint i = 0; i < culprits->len; i++) {
        g_autofree char *entry = text_line(culprits->pdata[i], 80);
        g_autofree char *name = g_strndup(culprits->pdata[i], strcspn(culprits->pdata[i], "="));

        g_string_append_printf(named, "%s%s", i ? " and " : "", entry);
        if (strcmp(name, "HOME") == 0)
            remedy =
                "look for MPI's settings in your home folder, as in ~/.openmpi/mca-params.conf";
        else
            json_object_set_new(workaround, name, json_null());
    }
    finding->owner = OWNER_JOB;
    finding_summarise(finding, "%s, because of %s", symptom, named->str);
    json_object_set_new(finding->details, "workaround", workaround);
    json_object_set_new(finding->details, "remedy", json_string(remedy));
}

static bool is_complaint(const struct finding *finding)
{
    return finding->kind->status > STATUS_WARN || candidates_symptom(finding->kind->id);
}

static void investigate(const struct diagnosis *diagnosis, const struct patient *patient,
                        GPtrArray *proved, const GPtrArray *warnings)
{
    struct inquest inquest = {diagnosis, patient, .options = patient->options};
    g_autoptr(GPtrArray) culprits = NULL;
    const struct finding *first = NULL;

    for (guint i = 0; i < proved->len && !first; i++)
        first = is_complaint(proved->pdata[i]) ? proved->pdata[i] : NULL;
    if (!first)
        return;
    tell(diagnosis, "%s; looking for the cause", first->summary);
    inquest.complaint = first->kind;
    memcpy(inquest.wanted, patient->wanted, sizeof inquest.wanted);
    inquest.wanted[TRIAL_OFF_NODE] &= (first->traits & TRAIT_BETWEEN_NODES) != 0;
    inquest.wanted[TRIAL_LAUNCHER] &= g_str_has_prefix(first->kind->id, "mpi.launcher");
    culprits = find_culprits(&inquest, warnings);
    /* A fault that has gone by itself would make any variable look guilty. */
    if (culprits && !passes_without(&inquest, NULL, NULL, 0)) {
        convict((struct finding *)first, culprits);
    } else if (!culprits && cure_is_conceivable(proved)) {
        tell(diagnosis, "it fails in a clean environment too; looking for a workaround");
        cure_search(patient, proved, false);
    }
}

void diagnose(const struct diagnosis *diagnosis, GPtrArray *findings)
{
    const struct launch *launch = diagnosis->launch;
    const char *library = launch->library->image->path;
    const char *tmpdir = setting_value(&launch->setting, "TMPDIR");
    bool has_launcher = launch->starter == STARTER_MPIRUN;
    g_autoptr(Patient) patient = g_new0(struct patient, 1);
    g_autoptr(GString) fingerprint = g_string_new(NULL);
    g_autoptr(GPtrArray) proved = findings_new();

    patient->installation = g_new(struct installation, 1);
    *patient->installation =
        (struct installation){g_strdup(library), has_launcher ? g_strdup(launch->launcher) : NULL,
                              environment_of(launch)};
    patient->options = (struct helper_options){
        .scratch_parent = is_writable(tmpdir) && *tmpdir == '/' ? tmpdir : "/tmp",
        .timeout = TIMEOUT};
    patient->standard = (struct standard){diagnosis->many_nodes ? TRANSPORT_AUTO : TRANSPORT_NONE,
                                          ports_any_active(diagnosis->site)};
    fingerprint_node(fingerprint, diagnosis->site->sysfs);
    tell(diagnosis, "proving %s", library);
    patient_examine(patient, fingerprint->str, proved);
    investigate(diagnosis, patient, proved, findings);
    for (guint i = 0; i < proved->len; i++)
        json_object_set_new(findings_add_copy(findings, proved->pdata[i])->details, "library",
                            line_to_json(library, 1024));
}
