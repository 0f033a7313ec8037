! The body of the Fortran workloads: prints "rank R of N". With any argument it starts MPI with MPI_Init_thread.
! Two ranks also exchange known messages.
    integer :: rank, ranks, provided, status, other
    integer, asynchronous :: given(8) = 0, got(8)

    if (command_argument_count() > 0) then
        call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, status)
    else
        call MPI_Init(status)
    end if
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
    print '(a, i0, a, i0)', 'rank ', rank, ' of ', ranks
    if (ranks == 2) then
        other = 1 - rank
        call MPI_Irecv(got, 8, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, request, status)
        call MPI_Send(given, 3 + rank, MPI_INTEGER, other, 0, MPI_COMM_WORLD, status)
        call MPI_Wait(request, MPI_STATUS_IGNORE, status)
        call MPI_Allreduce(MPI_IN_PLACE, got, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
    end if
    call MPI_Finalize(status)
