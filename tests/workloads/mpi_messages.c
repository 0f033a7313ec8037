/* Known messages between three ranks. Usage: mpi_messages [known | neighbours | threads | stuck | cost CALLS] */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { RANKS = 3, ROOM = 4096, MANY = 2000, THREADS = 3 };

/* gcc takes MPICH's MPI_STATUSES_IGNORE for an array without room. */
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
static int rank, out[ROOM], in[ROOM];

static void send_all(MPI_Comm reversed)
{
    const int to = 1;
    MPI_Request requests[2];
    MPI_Datatype triple;
    MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &triple);
    MPI_Type_commit(&triple);
    MPI_Send(out, 10, MPI_INT, to, 0, MPI_COMM_WORLD);
    MPI_Ssend(out, 2, triple, to, 0, reversed);
    MPI_Send(out, 99, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Isend(out, 3, MPI_INT, to, 1, reversed, &requests[0]);
    MPI_Issend(out, 4, MPI_INT, to, 2, reversed, &requests[1]);
    MPI_Waitall(2, requests, no_statuses);
    MPI_Send_init(out, 5, MPI_INT, to, 3, MPI_COMM_WORLD, &requests[0]);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Send(out, 6, MPI_INT, to, 4, reversed);
    MPI_Recv(in, 0, MPI_INT, to, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(out, 7, MPI_INT, to, 6, MPI_COMM_WORLD);
    MPI_Type_free(&triple);
}

static void receive_all(MPI_Comm reversed)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    int flag, index;
    MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    printf("from %d\n", status.MPI_SOURCE);
    MPI_Recv(in, 100, MPI_DOUBLE, 2, 0, reversed, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, 1, reversed, &requests[0]);
    MPI_Irecv(in + 100, 100, MPI_INT, 2, 2, reversed, &requests[1]);
    MPI_Waitall(2, requests, no_statuses);
    MPI_Recv_init(in, 100, MPI_INT, 0, 3, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(1, &requests[1]);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    }
    MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[1]);
    MPI_Mprobe(MPI_ANY_SOURCE, 4, reversed, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 100, MPI_INT, &message, MPI_STATUS_IGNORE);

    MPI_Irecv(in, 100, MPI_INT, 0, 6, MPI_COMM_WORLD, &requests[0]);
    for (int i = 0; i < 20 * MANY; i++)
        MPI_Test(&requests[i % 2], &flag, MPI_STATUS_IGNORE);
    MPI_Send(out, 0, MPI_INT, 0, 5, MPI_COMM_WORLD);
    for (flag = 0; !flag;)
        MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);

    MPI_Irecv(in, 100, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* What MPI is to ignore is null. */
static void take_part(MPI_Comm reversed)
{
    const int counts[RANKS] = {1, 2, 3}, starts[RANKS] = {0, 64, 128}, own[RANKS] = {rank + 1, rank + 1, rank + 1};
    const MPI_Datatype types[RANKS] = {MPI_CHAR, MPI_INT, MPI_DOUBLE},
                       own_types[] = {types[rank], types[rank], types[rank]};
    MPI_Datatype roots_type = rank == 0 ? MPI_INT : MPI_DATATYPE_NULL;
    MPI_Request request;
    MPI_Bcast(in, 2, MPI_INT, 0, reversed);
    MPI_Reduce(out, in, 3, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Gatherv(out, rank + 1, MPI_INT, in, rank == 0 ? counts : NULL, starts, roots_type, 0, MPI_COMM_WORLD);
    MPI_Scatter(out, 5, roots_type, rank == 0 ? MPI_IN_PLACE : in, rank == 0 ? 0 : 5, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, starts, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallw(out, counts, starts, types, in, own, starts, own_types, MPI_COMM_WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Sendrecv_replace(in, 2, MPI_INT, (rank + 1) % RANKS, 0, (rank + 2) % RANKS, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
#if MPI_VERSION >= 4
    MPI_Allgather_c(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
#else
    MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
#endif
}

/* Rank 0 gathers from the other two. Making the intercommunicator and writing a file take calls of MPI's own. */
static void use_inner_calls(void)
{
    MPI_Comm side, across;
    MPI_File file;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 9, &across);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, rank == 0 ? MPI_ROOT : 0, across);
    MPI_File_open(MPI_COMM_WORLD, "scratch", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank, out, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void exchange_known(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    if (rank < 2)
        (rank == 0 ? send_all : receive_all)(reversed);
    take_part(reversed);
    use_inner_calls();
    MPI_Comm_set_errhandler(reversed, MPI_ERRORS_RETURN);
    printf("a wrong type %s\n", MPI_Bsend(out, 1, MPI_DATATYPE_NULL, 0, 0, reversed) ? "fails" : "passes");
    MPI_Comm_free(&reversed);
}

/* On a ring, and then twice by a persistent collective where MPI has those. */
static void meet_neighbours(void)
{
    MPI_Comm ring;
    MPI_Request request;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANKS}, (int[]){1}, 0, &ring);
    out[0] = out[1] = rank + 1;
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, ring);
    MPI_Ineighbor_alltoallw(out, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_INT}, in + 2,
                            (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_INT}, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.*): it knows no neighbourhood calls
    printf("all add up to %d\n", rank + 1 + in[0] + in[3]);
#if MPI_VERSION >= 4
    MPI_Allgather_init(out, 5, MPI_INT, in, 5, MPI_INT, ring, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    printf("persisted\n");
#endif
}

/* Each thread has many receives under way, of its own messages. */
static void *talk_to_self(void *argument)
{
    int tag = (int)(long)argument, into[MANY][2];
    MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(into[i], 2, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Send(out, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
    MPI_Waitall(MANY, requests, no_statuses);
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, talk_to_self, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void announce_and_stay(MPI_Comm *communicator, int *error, ...)
{
    (void)communicator, (void)error;
    printf("stuck %d\n", getpid());
    fflush(stdout);
    pause();
}

/* The handler runs within the sixth call. */
static void get_stuck(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(announce_and_stay, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int i = 0; i < 5; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(out, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

static long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void time_calls(long calls)
{
    long start = now(CLOCK_MONOTONIC), busy = now(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < calls; i++)
        MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    printf("elapsed=%ld launching=%ld\n", now(CLOCK_MONOTONIC) - start, now(CLOCK_THREAD_CPUTIME_ID) - busy);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "known";
    int provided;
    MPI_Init_thread(&argc, &argv, strcmp(mode, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(mode, "threads") == 0)
        run_threads();
    else if (strcmp(mode, "neighbours") == 0)
        meet_neighbours();
    else if (strcmp(mode, "stuck") == 0)
        get_stuck();
    else if (strcmp(mode, "cost") == 0)
        time_calls(atol(argv[2]));
    else
        exchange_known();
    return MPI_Finalize();
}
