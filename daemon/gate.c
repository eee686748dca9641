/* gate.c - one request's way through the daemon: findings, policy, action, record */
#include "daemon/gate.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "checks/checker.h"
#include "common/quantity.h"
#include "daemon/actor.h"
#include "daemon/peers.h"

#define MAX_GATES 64
#define MAX_ROUNDS 4
#define TIME_FOR_ACTING (3 * SECOND)
#define ROUND_INTERVAL MINUTE
#define MIN_ROUND_GAP (100 * MILLISECOND)

struct gate {
    struct site site;
    struct checker *checker;
    struct relay *relay;
    struct actor *actor;
    GThreadPool *pool;

    GMutex lock;
    GCond news;
    bool has_news;
    GPtrArray *findings;
    int64_t checked; /* when the inspection behind `findings` ended */
};

struct ticket {
    struct request request;
    int client; /* or -1 */
    int64_t deadline;
};

static enum occasion occasion_of(const struct request *request)
{
    if (request->event == EVENT_EPILOG)
        return request->job_failed ? OCCASION_JOB_FAILED : OCCASION_JOB_END;
    if (request->event == EVENT_PROLOG)
        return request->one_cpu ? OCCASION_SMALL_JOB : OCCASION_JOB_START;
    return OCCASION_ROUTINE;
}

static int64_t uptime(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND;
}

static bool is_waiting(void *data)
{
    const struct ticket *ticket = data;

    return g_get_monotonic_time() < ticket->deadline
           && poll(&(struct pollfd){ticket->client, POLLRDHUP}, 1, 0) == 0;
}

static bool has_match(const GPtrArray *findings, const struct finding *wanted)
{
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];

        if (finding->kind == wanted->kind && g_strcmp0(finding->stack, wanted->stack) == 0)
            return true;
    }
    return false;
}

/* Keeps the findings for status, and logs the ones that are new. */
static void record(struct gate *gate, GPtrArray *findings, int64_t checked)
{
    g_mutex_lock(&gate->lock);
    if (checked >= gate->checked) {
        for (guint i = 0; i < findings->len; i++) {
            const struct finding *f = findings->pdata[i];

            if (!(f->kind->traits & TRAIT_PENDING) && !has_match(gate->findings, f))
                g_message("%s %s%s%s: %s (%s)", status_name(f->kind->status), f->kind->id,
                          f->stack ? " " : "", f->stack ? f->stack : "", f->summary, f->observed);
        }
        g_ptr_array_unref(gate->findings);
        gate->findings = g_ptr_array_ref(findings);
        gate->checked = checked;
    }
    g_mutex_unlock(&gate->lock);
}

static void answer(struct ticket *ticket, const GPtrArray *findings)
{
    if (ticket->client < 0)
        return;
    dprintf(ticket->client, "done %s\n", status_name(findings_status(findings)));
    close(ticket->client);
    ticket->client = -1;
}

static void pass_through(struct gate *gate, struct ticket *ticket)
{
    const struct request *request = &ticket->request;
    g_autoptr(GPtrArray) nodes = request->hosts ? hostlist_expand(request->hosts, NULL) : NULL;
    struct visit visit = {occasion_of(request),
                          ticket->deadline - TIME_FOR_ACTING,
                          NULL,
                          request->one_node,
                          request->job,
                          nodes};
    g_autoptr(GPtrArray) findings = checker_run(gate->checker, &visit);
    relay_confer(gate->relay, &visit, findings);
    int64_t checked = g_get_monotonic_time();
    struct decision decision = policy_decide_node(findings, request->event, uptime());
    struct held_job job = {request->job, is_waiting, ticket};

    record(gate, findings, checked);
    /* Only a drain must be in force before the scheduler carries on. */
    if (decision.fate != NODE_DRAIN)
        answer(ticket, findings);
    actor_apply(gate->actor, decision, request->event, checked,
                policy_bears_on_job(findings, request) ? &job : NULL, ticket->deadline);
    answer(ticket, findings);
}

static void serve_ticket(void *task, void *data)
{
    g_autofree struct ticket *ticket = task;

    /* With no time left the checks could only time out, which would flag a healthy node. */
    if (g_get_monotonic_time() < ticket->deadline - TIME_FOR_ACTING)
        pass_through(data, ticket);
    else
        close(ticket->client);
}

static void on_news(void *data)
{
    struct gate *gate = data;

    g_mutex_lock(&gate->lock);
    gate->has_news = true;
    g_cond_signal(&gate->news);
    g_mutex_unlock(&gate->lock);
}

static void make_round(void *task, void *data)
{
    struct gate *gate = data;
    struct ticket ticket = {.client = -1,
                            .deadline = g_get_monotonic_time() + gate->site.config->deadline};

    pass_through(gate, &ticket);
}

/* Rounds may overlap, so that one waiting for a slow controller does not leave status stale. */
static void *make_rounds(void *data)
{
    struct gate *gate = data;
    GThreadPool *pool = g_thread_pool_new(make_round, gate, MAX_ROUNDS, FALSE, NULL);
    const struct config *config = gate->site.config;
    int64_t interval = MIN(ROUND_INTERVAL, config->proof_max_age / 8);

    for (;;) {
        int64_t next = 0;

        if (g_thread_pool_unprocessed(pool) == 0)
            g_thread_pool_push(pool, gate, NULL);
        g_usleep(MIN_ROUND_GAP);
        next = g_get_monotonic_time() + (int64_t)((double)interval * g_random_double_range(0.5, 1));
        g_mutex_lock(&gate->lock);
        while (!gate->has_news && g_cond_wait_until(&gate->news, &gate->lock, next))
            continue;
        gate->has_news = false;
        g_mutex_unlock(&gate->lock);
    }
    return NULL;
}

struct gate *gate_create(const struct site *site, const char *node)
{
    struct gate *gate = g_new0(struct gate, 1);

    g_mutex_init(&gate->lock);
    g_cond_init(&gate->news);
    gate->site = *site;
    gate->site.changed = on_news;
    gate->site.data = gate;
    gate->findings = findings_new();
    gate->checker = checker_create(&gate->site, NULL);
    gate->relay = relay_create(&gate->site, gate->checker);
    if (site->config->relay)
        peers_start((uint16_t)site->config->peer_port, gate->relay);
    gate->actor = actor_create(node, site->config->observe);
    gate->pool = g_thread_pool_new(serve_ticket, gate, MAX_GATES, FALSE, NULL);
    g_thread_unref(g_thread_new("rounds", make_rounds, gate));
    return gate;
}

void gate_submit(struct gate *gate, const struct request *request, int client)
{
    struct ticket *ticket = g_new(struct ticket, 1);
    int64_t allowed = gate->site.config->deadline;

    *ticket = (struct ticket){*request, client, g_get_monotonic_time() + allowed};
    ticket->request.hosts = g_strdup(request->hosts);
    if (*request->node)
        actor_set_node(gate->actor, request->node);
    dprintf(client, "wait %d\n", (int)(allowed / MILLISECOND));
    g_thread_pool_push(gate->pool, ticket, NULL);
}

char *gate_status(struct gate *gate)
{
    g_autofree char *node = actor_node(gate->actor);
    g_autofree char *action = actor_account(gate->actor);
    g_autofree char *line = NULL;
    g_autoptr(json_t) report = NULL;
    int64_t checked = 0;

    g_mutex_lock(&gate->lock);
    report = findings_to_json(gate->findings, node);
    checked = gate->checked;
    g_mutex_unlock(&gate->lock);
    json_object_set_new(report, "mode",
                        json_string(gate->site.config->observe ? "observe" : "enforce"));
    json_object_set_new(report, "action", action ? json_string(action) : json_null());
    if (checked)
        json_object_set_new(
            report, "checked_at",
            json_integer((g_get_real_time() - g_get_monotonic_time() + checked) / SECOND));
    line = json_dumps(report, JSON_COMPACT);
    return g_strconcat(line, "\n", NULL);
}
