/* links.h - print the matrix of links in a report */
#ifndef CLI_LINKS_H
#define CLI_LINKS_H

#include "common/json.h"

/* Prints nothing for a report without `links`. */
void links_print(const json_t *report);

#endif
