/* recorder.h - write history and metrics from a thread of its own, so that no job waits for a disk
 */
#ifndef DAEMON_RECORDER_H
#define DAEMON_RECORDER_H

#include "checks/check.h"

struct recorder;

/* `status` gives the node's report for the metrics. It lives as long as the process. */
struct recorder *recorder_create(const struct site *site, const char *socket_path,
                                 json_t *(*status)(void *data), void *data);

/* Takes over `entry` (see common/history.h). */
void recorder_submit(struct recorder *recorder, json_t *entry);

/* Adds what has gone wrong with recording to `findings`, and returns what is known of the jobs that
 * went unchecked since the node booted, or NULL if none did. */
json_t *recorder_report(struct recorder *recorder, GPtrArray *findings);

#endif
