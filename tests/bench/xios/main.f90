! Times a model's output calls on one rank: PROGRAM NX NY LEVELS STEPS COMPUTE_SECONDS UNWANTED_SENDS.
! The module `output` makes the calls, in XIOS's words or in Sluice's own. The times go to result.txt.
program main
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi
  use output
  implicit none

  interface
    subroutine sleep_us(microseconds) bind(C, name='usleep')
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface

  integer, parameter :: variables = 4
  character(32) :: arguments(6)
  double precision, allocatable :: values(:, :, :, :)
  double precision :: compute_s, start_s, stall_s, unwanted_s, startup_s
  integer :: nx, ny, levels, steps, unwanted_sends, step, i, unit, error

  do i = 1, 6
    call get_command_argument(i, arguments(i))
  end do
  read (arguments, *) nx, ny, levels, steps, compute_s, unwanted_sends
  values = reshape([(dble(mod(i, 1000)), i=0, nx*ny*levels*variables - 1)], [nx, ny, levels, variables])

  call mpi_init(error)
  start_s = mpi_wtime()
  call start_output(nx, ny, levels, variables)
  startup_s = mpi_wtime() - start_s

  ! Only the second half of the steps is timed, since the first touches the buffers.
  stall_s = 0
  do step = 1, steps
    values = values + 1
    call sleep_us(nint(1e6*compute_s))
    start_s = mpi_wtime()
    call begin_step(step)
    do i = 1, variables
      call send(i, values(:, :, :, i))
    end do
    if (step > steps - steps/2) stall_s = stall_s + (mpi_wtime() - start_s)/(steps/2)
  end do

  start_s = mpi_wtime()
  do i = 1, unwanted_sends
    call send(0, values(:, :, :, 1))
  end do
  unwanted_s = (mpi_wtime() - start_s)/unwanted_sends

  call end_output()
  call mpi_finalize(error)
  open (newunit=unit, file='result.txt')
  write (unit, '(3(a, es14.6), a)') 'result {"startup": ', startup_s, ', "stall": ', stall_s, ', "unwanted": ', unwanted_s, '}'
end program
