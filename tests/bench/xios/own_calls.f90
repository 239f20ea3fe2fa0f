! The benchmark's output in Sluice's own calls. No stream wants field 0.
module output
  use mpi_f08
  use sluice
  implicit none
  private
  public :: start_output, begin_step, send, end_output

  type(sluice_context) :: io
  integer, allocatable :: ids(:)

contains

  subroutine start_output(nx, ny, levels, variables)
    integer, intent(in) :: nx, ny, levels, variables
    type(MPI_Comm) :: comm
    integer :: layout, i
    allocate (ids(0:variables))
    call sluice_init(comm)
    call sluice_connect(comm, 'bench', io)
    call sluice_set_clock(io, 'noleap', '2000-01-01')
    call sluice_layout_blocks(io, 'x y', [nx, ny], [1, 1], [nx, ny], layout)
    call sluice_def_dim(io, SLUICE_FIELDS, 'lev', levels)
    do i = 0, variables
      call sluice_def_var(io, SLUICE_FIELDS, 'v'//achar(iachar('0') + i), SLUICE_FLOAT, 'x y lev time', ids(i), layout)
    end do
  end subroutine

  subroutine begin_step(step)
    integer, intent(in) :: step
    call sluice_set_time(io, 3600d0*step)
  end subroutine

  subroutine send(field, values)
    integer, intent(in) :: field
    double precision, intent(in) :: values(:, :, :)
    call sluice_put(io, ids(field), values)
  end subroutine

  subroutine end_output()
    call sluice_disconnect(io)
    call sluice_finalize()
  end subroutine
end module
