! The grid workload on one rank, through the Fortran module: grid PATH VARIABLES STEPS COMPUTE_SECONDS.
! It prints each step's stall in seconds.
program grid
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use sluice
  implicit none

  interface
    subroutine sleep_us(microseconds) bind(C, name='usleep')
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface

  integer, parameter :: nx = 360, ny = 181, levels = 72
  type(MPI_Comm) :: comm
  type(sluice_context) :: io
  character(4000) :: arguments(4)
  character(8) :: name
  real, allocatable :: values(:, :, :, :), cells(:, :)
  integer, allocatable :: ids(:)
  real(real64) :: compute_s, start_s
  integer :: variables, steps, layout, collection, step, level, i

  do i = 1, 4
    call get_command_argument(i, arguments(i))
  end do
  read (arguments(2:4), *) variables, steps, compute_s
  allocate (values(nx, ny, levels, variables), ids(variables))
  cells = reshape([(real(i), i=0, nx*ny - 1)], [nx, ny])

  call sluice_init(comm)
  call sluice_connect(comm, 'bench', io)
  call sluice_layout_blocks(io, 'x y', [nx, ny], [1, 1], [nx, ny], layout)
  call sluice_def_collection(io, 'bench', collection)
  call sluice_def_dim(io, collection, 'lev', levels)
  do i = 1, variables
    write (name, '(a, i0)') 'v', i - 1
    call sluice_def_var(io, collection, name, SLUICE_FLOAT, 'x y lev time', ids(i), layout)
  end do
  do step = 0, steps - 1
    do i = 1, variables
      do level = 1, levels
        values(:, :, level, i) = cells + real(65536*mod(73*(i - 1) + 3*(level - 1) + 29*step, 251))
      end do
    end do
    call sleep_us(nint(1e6*compute_s))
    start_s = MPI_Wtime()
    call sluice_begin(io, collection, arguments(1))
    do i = 1, variables
      call sluice_put(io, ids(i), values(:, :, :, i))
    end do
    call sluice_commit(io, collection)
    print '(a, es14.6)', 'stall ', MPI_Wtime() - start_s
  end do
  call sluice_disconnect(io)
  call sluice_finalize()
end program
