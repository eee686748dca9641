/* slurm.h - read and change nodes and jobs through Slurm's commands, found on PATH
 *
 * Every call ends by its deadline. One that failed may still take effect later.
 */
#ifndef SCHED_SLURM_H
#define SCHED_SLURM_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What starts every text that mpivet writes, and tells it from anyone else's. */
#define MARK "mpivet: "
#define CLAIM MARK "about to drain: "
#define REQUEUE_NOTE MARK "requeue "

/* The fields that can hold a flag, in order of preference. */
enum note { NOTE_COMMENT, NOTE_EXTRA, NOTE_COUNT };

/* A text that Slurm does not have is NULL. */
struct slurm_node {
    char *name;
    char *host;
    char *reason;
    char *notes[NOTE_COUNT];
    char *partitions; /* joined by commas */
    char *features, *gres;
    uint64_t cpus, memory;
    uint64_t weight;
    bool out; /* drained, draining, down or failing: it takes no new jobs */
    bool drained_by_us;
    bool ordinary;     /* in service, in a state that we understand, with nobody's reason on it */
    bool only_drained; /* it would be in such a state but for a drain */
};

struct slurm_job {
    char *address; /* names this job and no other task or component */
    char *whole;   /* the same, or the heterogeneous job that this is a component of */
    char *admin_comment;
    char *partition;
    char *nodes, *required, *excluded; /* host lists */
    bool batch;
    bool requeue;
    bool running;
    bool starting; /* so that a requeue loses no work */
    bool confined; /* by more than its partition: a reservation, contiguity or other components */
    unsigned our_requeues;
};

/* What is NULL or 0 is left alone. */
struct node_update {
    const char *reason; /* drains */
    bool undrain;
    const char *notes[NOTE_COUNT]; /* "" clears */
    bool reweigh;
    uint64_t weight;
};

/* A list of struct slurm_node: the one called `name`, or all with NULL. */
GPtrArray *slurm_load_nodes(const char *name, int64_t deadline, GError **error);

bool slurm_update_nodes(const char *names, const struct node_update *update, int64_t deadline,
                        GError **error);

/* Whether the controller says that `node` has no job but `job`, which may be 0. */
bool slurm_is_idle(const char *node, uint32_t job, int64_t deadline);

/* The text of `scontrol --version`. */
char *slurm_version(int64_t deadline, GError **error);

struct slurm_job *slurm_load_job(uint32_t id, int64_t deadline, GError **error);
void slurm_job_destroy(struct slurm_job *job);

typedef struct slurm_job SlurmJob;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmJob, slurm_job_destroy)

/* Fills in `excluded`, which takes another call. */
bool slurm_load_exclusions(struct slurm_job *job, int64_t deadline, GError **error);

/* Requeues without a hold. A job that its user has just cancelled stays cancelled. */
bool slurm_requeue(const struct slurm_job *job, int64_t deadline, GError **error);

/* Keeps a job that has just been requeued off `node`, as well as off those that its user named. */
bool slurm_exclude(const struct slurm_job *job, const char *node, int64_t deadline, GError **error);

bool slurm_cancel(const struct slurm_job *job, int64_t deadline, GError **error);

/* Appends to the AdminComment, keeping what is there. */
bool slurm_annotate(const struct slurm_job *job, const char *text, int64_t deadline,
                    GError **error);

/* Prints `text` on the terminal of an srun or salloc. */
bool slurm_notify(uint32_t id, const char *text, int64_t deadline, GError **error);

/* The parsers, for the output of `scontrol show node` and of squeue with SLURM_JOB_FORMAT. */
#define SLURM_JOB_FORMAT                                                                           \
    "JobID:|,ArrayJobID:|,ArrayTaskID:|,HetJobID:|,HetJobOffset:|,BatchFlag:|,Requeue:|,"          \
    "RestartCnt:|,State:|,"                                                                        \
    "TimeUsed:|,Partition:|,NodeList:|,ReqNodes:|,Reservation:|,Contiguous:|,admin_comment:"
GPtrArray *slurm_parse_nodes(const char *text);
struct slurm_job *slurm_parse_job(const char *text, uint32_t id);

#endif
