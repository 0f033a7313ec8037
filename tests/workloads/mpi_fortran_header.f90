! Starts MPI through mpif.h. See print_rank.inc.
program through_header
    implicit none
    include 'mpif.h'
    integer :: request
    include 'print_rank.inc'
end program
