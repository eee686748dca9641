/* survey_parse.h - turn what the fabric helpers report into findings; no I/O
 *
 * Each line is "NUMBER VERB TEXT", where NUMBER tells the paths of one helper apart:
 *
 *   try NAME       an attempt to move data over this path begins
 *   works -        the data arrived intact
 *   absent -       the library has no such path
 *   fail TEXT, corrupt TEXT
 *   adapter NAME CURRENT_WIDTH MAX_WIDTH LOCALITY
 *   file PATH      a file that the library used
 */
#ifndef CHECKS_FABRIC_SURVEY_PARSE_H
#define CHECKS_FABRIC_SURVEY_PARSE_H

#include "common/finding.h"

/* `out` and `err` are the helper's output. Adds the paths of its `file` lines to the set `files`.
 */
typedef void survey_parser(GPtrArray *findings, const char *library, const char *out,
                           const char *err, GHashTable *files);

survey_parser survey_parse_paths;
survey_parser survey_parse_adapters;

#endif
