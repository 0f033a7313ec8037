/* What another tool does to a kernel after we have passed it on. rocprofiler-sdk, while it traces, gives the kernel a
 * signal of its own and moves ours to a barrier; while it counts, it programs the counters anew. The runtime calls
 * back as it drops a marker packet on the way to the hardware's ring, so two of those show what really went there. */
#pragma once

#include "intercept/hsa/queue.h"

/* Call it as the runtime loads us, before we have opened aqlprofile. */
void witness_prepare(void);

/* The TAMPERED_ bits of a kernel on another tool's queue, until markers tell better. */
unsigned witness_presumption(void);

/* The markers to go directly before and after `kernel`. A packet after the second must tell the kernel's end. */
struct aql_packet witness_before(struct queue *queue);
struct aql_packet witness_after(struct queue *queue, struct entry *entry, const struct aql_packet *kernel);
