/* The MPI functions that are traced. Whoever includes this defines
 *
 *     FUNCTION(standard, name, suffix, arity, roles, form, sends, receives)
 *
 * `standard` is MPI3 for what every MPI has, and MPI4 for the rest. `suffix` is _c for a form with large counts.
 * `roles` has a letter of enum mpi_role for each argument. The last three are as in struct mpi_function. */

// clang-format off
#define PLAIN(name, arity, roles, form) FUNCTION(MPI3, name, , arity, roles, form, NOTHING, NOTHING)

#define COUNTED(standard, name, arity, roles, ...)                                                                     \
    FUNCTION(standard, name, , arity, roles, __VA_ARGS__) FUNCTION(MPI4, name, _c, arity, roles, __VA_ARGS__)

#define MESSAGE(standard, name, arity, roles) COUNTED(standard, name, arity, roles, FORM_MESSAGE, NOTHING, NOTHING)

#define SEND(name, immediate)                                                                                          \
    MESSAGE(MPI3, name, 6, "-ntd-c") MESSAGE(MPI3, immediate, 7, "-ntd-cq") MESSAGE(MPI3, name##_init, 7, "-ntd-cp")

/* With the arities of its blocking, non-blocking and persistent form. */
#define COLLECTIVE(name, immediate, blocking, one_more, two_more, roles, sends, receives)                              \
    COUNTED(MPI3, name, blocking, roles, FORM_COLLECTIVE, sends, receives)                                             \
    COUNTED(MPI3, immediate, one_more, roles "q", FORM_COLLECTIVE, sends, receives)                                    \
    COUNTED(MPI4, name##_init, two_more, roles "-p", FORM_COLLECTIVE, sends, receives)

SEND(Send, Isend)
SEND(Bsend, Ibsend)
SEND(Ssend, Issend)
SEND(Rsend, Irsend)
MESSAGE(MPI3, Recv, 7, "---S-cs")
MESSAGE(MPI3, Irecv, 7, "---S-cq")
MESSAGE(MPI3, Recv_init, 7, "---S-cp")
MESSAGE(MPI3, Mrecv, 5, "---Ms")
MESSAGE(MPI3, Imrecv, 5, "---Mq")
MESSAGE(MPI3, Sendrecv, 12, "-ntd----S-cs")
MESSAGE(MPI3, Sendrecv_replace, 9, "-ntd-S-cs")
/* MPICH leaves the status of these two unset. */
MESSAGE(MPI4, Isendrecv, 12, "-ntd----S-cu")
MESSAGE(MPI4, Isendrecv_replace, 9, "-ntd-S-cu")

PLAIN(Probe, 4, "--cs", FORM_PROBE)
PLAIN(Iprobe, 5, "--cfs", FORM_PROBE)
PLAIN(Mprobe, 5, "--cms", FORM_PROBE)
PLAIN(Improbe, 6, "--cfms", FORM_PROBE)

PLAIN(Start, 1, "Q", FORM_START)
PLAIN(Startall, 2, "kQ", FORM_START)
PLAIN(Request_free, 1, "Q", FORM_FREE)
PLAIN(Wait, 2, "Qs", FORM_COMPLETE)
PLAIN(Waitall, 3, "kQA", FORM_COMPLETE)
PLAIN(Waitany, 4, "kQis", FORM_COMPLETE)
PLAIN(Waitsome, 5, "kQoiA", FORM_COMPLETE)
PLAIN(Test, 3, "Qfs", FORM_COMPLETE)
PLAIN(Testall, 4, "kQfA", FORM_COMPLETE)
PLAIN(Testany, 5, "kQifs", FORM_COMPLETE)
PLAIN(Testsome, 5, "kQOiA", FORM_COMPLETE)

PLAIN(Barrier, 1, "c", FORM_COLLECTIVE)
PLAIN(Ibarrier, 2, "cq", FORM_COLLECTIVE)
FUNCTION(MPI4, Barrier_init, , 3, "c-p", FORM_COLLECTIVE, NOTHING, NOTHING)
COLLECTIVE(Bcast, Ibcast, 5, 6, 7, "-ntrc", ROOT_ONE, OTHERS_ONE)
COLLECTIVE(Reduce, Ireduce, 7, 8, 9, "--nt-rc", ONE, ROOT_ONE)
COLLECTIVE(Allreduce, Iallreduce, 6, 7, 8, "--nt-c", ONE, ONE)
COLLECTIVE(Scan, Iscan, 6, 7, 8, "--nt-c", ONE, ONE)
COLLECTIVE(Exscan, Iexscan, 6, 7, 8, "--nt-c", ONE, LATER_ONE)
COLLECTIVE(Reduce_scatter, Ireduce_scatter, 6, 7, 8, "--vt-c", EACH_LOCAL, ONE)
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, 6, 7, 8, "--nt-c", EACH_LOCAL, ONE)
COLLECTIVE(Gather, Igather, 8, 9, 10, "bnt-NTrc", ONE, ROOT_EACH)
COLLECTIVE(Gatherv, Igatherv, 9, 10, 11, "bnt-V-Trc", ONE, ROOT_EACH)
COLLECTIVE(Scatter, Iscatter, 8, 9, 10, "-ntBNTrc", ROOT_EACH, ONE)
COLLECTIVE(Scatterv, Iscatterv, 9, 10, 11, "-v-tBNTrc", ROOT_EACH, ONE)
COLLECTIVE(Allgather, Iallgather, 7, 8, 9, "bnt-NTc", ONE, EACH)
COLLECTIVE(Allgatherv, Iallgatherv, 8, 9, 10, "bnt-V-Tc", ONE, EACH)
COLLECTIVE(Alltoall, Ialltoall, 7, 8, 9, "bnt-NTc", EACH, EACH)
COLLECTIVE(Alltoallv, Ialltoallv, 9, 10, 11, "bv-t-V-Tc", EACH, EACH)
COLLECTIVE(Alltoallw, Ialltoallw, 9, 10, 11, "bv-w-V-Wc", EACH, EACH)
/* Their counts include neighbours that do not exist. */
COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, 7, 8, 9, "------c", NOTHING, NOTHING)
COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, 8, 9, 10, "-------c", NOTHING, NOTHING)
COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, 7, 8, 9, "------c", NOTHING, NOTHING)
COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, 9, 10, 11, "--------c", NOTHING, NOTHING)
COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, 9, 10, 11, "--------c", NOTHING, NOTHING)
// clang-format on
