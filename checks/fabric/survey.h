/* survey.h - what UCX and libfabric can move data over, and where each adapter sits */
#ifndef CHECKS_FABRIC_SURVEY_H
#define CHECKS_FABRIC_SURVEY_H

#include "checks/proof.h"

struct subject *survey_subject(const struct site *site);

#endif
