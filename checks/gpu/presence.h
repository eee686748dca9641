/* presence.h - what a gate can afford to test of GPUs: the bus, the driver and the device files */
#ifndef CHECKS_GPU_PRESENCE_H
#define CHECKS_GPU_PRESENCE_H

#include "checks/gpu/bus.h"

/* Returns whether there are NVIDIA GPUs that NVML could be asked about, and then appends what that
 * answer depends on to `fingerprint`. */
bool presence_judge(GPtrArray *findings, const struct site *site, GArray *cards,
                    GString *fingerprint);

/* Whether a node with these cards is meant to run GPU jobs: the config says so, or one has worked.
 */
bool presence_is_expected(const struct site *site, const GArray *cards);

/* Whether nvidia-uvm is loaded and open. CUDA needs it, and our helper may not load it as jobs can.
 */
bool presence_has_uvm(const struct site *site);

#endif
