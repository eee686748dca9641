/* account.h - give up root, which would hide memlock and permission faults */
#ifndef COMMON_SUPERVISE_ACCOUNT_H
#define COMMON_SUPERVISE_ACCOUNT_H

/* Root becomes `mpivet`, else `nobody`; anyone else stays who they are. Exits on failure. */
void account_enter(void);

#endif
