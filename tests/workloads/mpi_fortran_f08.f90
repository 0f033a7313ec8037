! Starts MPI through the module mpi_f08. See print_rank.inc.
program through_f08
    use mpi_f08
    implicit none
    type(MPI_Request) :: request
    include 'print_rank.inc'
end program
