! The grid workload on one rank, through XIOS's calls: grid PATH VARIABLES STEPS COMPUTE_SECONDS.
! It prints each step's stall in seconds. The file's name comes from iodef.xml, and not from PATH.
program grid_xios
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use xios
  implicit none

  interface
    subroutine sleep_us(microseconds) bind(C, name='usleep')
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface

  integer, parameter :: nx = 360, ny = 181, levels = 72
  character(4000) :: arguments(4)
  character(8) :: name
  real, allocatable :: values(:, :, :, :), cells(:, :)
  real(real64) :: compute_s, start_s
  integer :: variables, steps, comm, step, level, i

  do i = 1, 4
    call get_command_argument(i, arguments(i))
  end do
  read (arguments(2:4), *) variables, steps, compute_s
  allocate (values(nx, ny, levels, variables))
  cells = reshape([(real(i), i=0, nx*ny - 1)], [nx, ny])

  call xios_initialize('bench', return_comm=comm)
  call xios_context_initialize('bench', comm)
  call xios_set_domain_attr('d', type='rectilinear', ni_glo=nx, nj_glo=ny, ibegin=0, jbegin=0, ni=nx, nj=ny, data_dim=2)
  call xios_set_axis_attr('lev', n_glo=levels)
  call xios_close_context_definition()
  do step = 0, steps - 1
    do i = 1, variables
      do level = 1, levels
        values(:, :, level, i) = cells + real(65536*mod(73*(i - 1) + 3*(level - 1) + 29*step, 251))
      end do
    end do
    call sleep_us(nint(1e6*compute_s))
    start_s = MPI_Wtime()
    call xios_update_calendar(step + 1)
    do i = 1, variables
      write (name, '(a, i0)') 'v', i - 1
      call xios_send_field(trim(name), values(:, :, :, i))
    end do
    print '(a, es14.6)', 'stall ', MPI_Wtime() - start_s
  end do
  call xios_context_finalize()
  call xios_finalize()
end program
