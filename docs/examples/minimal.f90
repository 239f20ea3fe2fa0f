! Each rank writes its rows of a field, for three steps.
program minimal
  use mpi_f08
  use sluice
  implicit none

  integer, parameter :: columns = 5, rows = 2
  type(MPI_Comm) :: model  ! Use it in the place of MPI_COMM_WORLD.
  type(sluice_context) :: io
  integer :: rank, ranks, grid, history, temperature, step
  real :: field(columns, rows)

  call sluice_init(model)
  call MPI_Comm_rank(model, rank)
  call MPI_Comm_size(model, ranks)

  call sluice_connect(model, 'minimal', io)
  call sluice_layout_blocks(io, 'x y', [columns, rows*ranks], [1, rows*rank + 1], [columns, rows], grid)
  call sluice_def_collection(io, 'history', history)
  call sluice_def_var(io, history, 'T', SLUICE_FLOAT, 'x y time', temperature, grid)
  call sluice_put_att(io, temperature, 'units', 'K')

  do step = 0, 2
    field = real(273 + 10*step + rank)
    call sluice_begin(io, history, 'minimal.nc')
    call sluice_put(io, temperature, field)
    call sluice_commit(io, history)
  end do
  call sluice_disconnect(io)  ! Waits for the file, and reports any failure.

  call sluice_finalize()
end program
