! Starts MPI through the module mpi. See print_rank.inc.
program through_module
    use mpi
    implicit none
    integer :: request
    include 'print_rank.inc'
end program
