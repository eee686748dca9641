/* actor.h - make the scheduler show what policy has decided, with as few calls as that takes */
#ifndef DAEMON_ACTOR_H
#define DAEMON_ACTOR_H

#include "daemon/policy.h"

struct actor;

/* The job whose gate is being held, and whether its prolog is still waiting for us. */
struct held_job {
    uint32_t id;
    bool (*is_waiting)(void *data);
    void *data;
};

/* `node` is the scheduler's name for this node, or NULL to go by the host name until slurmd says.
 * With `observe`, nothing is ever sent to the scheduler. */
struct actor *actor_create(const char *node, bool observe);

void actor_set_node(struct actor *actor, const char *node);
char *actor_node(struct actor *actor);

/* What was last done, or would have been, in words; NULL if there is nothing to tell. */
char *actor_account(struct actor *actor);

/* Carries out `decision` by `deadline`, from any thread. `job` may be NULL. A decision that is
 * already in force costs no call, and one older (by `decided`) than the last is dropped. */
void actor_apply(struct actor *actor, struct decision decision, enum event event, int64_t decided,
                 const struct held_job *job, int64_t deadline);

#endif
