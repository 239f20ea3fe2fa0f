! A model that is built with -fdefault-integer-8 and -fdefault-real-8, and ends with STOP. MPI's integers keep
! their 4 bytes. test_fortran_kinds checks what it writes.
program fortran_kinds
  use, intrinsic :: iso_fortran_env, only: int32
  use sluice
  implicit none

  type(sluice_context) :: io
  type(sluice_ticket) :: ticket
  integer(int32) :: comm
  integer :: grid, view, list, out, var(4), field, stat, group, members
  real :: values(4, 2)
  real, pointer :: room(:, :)
  real, asynchronous :: found(2, 2)
  double precision :: seconds
  logical :: done
  character(200) :: message

  if (storage_size(stat) /= 64 .or. storage_size(values) /= 64) error stop 'the flags are missing'
  values = reshape([0, 1, 2, 0, 0, 3, 4, 0], [4, 2])
  call sluice_init(comm, stat)
  call sluice_connect(comm, 'kinds', io, stat=stat)
  call sluice_layout_blocks(io, 'x y', [2, 2], [1, 1], [2, 2], grid, halo=[1, 0])
  call sluice_layout_view(io, grid, 'y x', view, pad_high=[0, 0])
  call sluice_layout_indices(io, 'x y', [2, 2], [4, 3, 2, 1], list)
  call sluice_def_collection(io, 'out', out)
  call sluice_def_dim(io, out, 'time', SLUICE_UNLIMITED)
  call sluice_def_dim(io, out, 'lev', 2)
  call sluice_def_var(io, out, 'part', SLUICE_FLOAT, 'x y lev time', var(1), grid)
  call sluice_def_var(io, out, 'viewed', SLUICE_DOUBLE, 'x y time', var(2), view)
  call sluice_def_var(io, out, 'listed', SLUICE_INT, 'x y time', var(3), list)
  call sluice_def_var(io, out, 'scalar', SLUICE_DOUBLE, 'time', var(4), SLUICE_NONE)
  call sluice_put_att(io, var(1), '_FillValue', -1d0)
  call sluice_begin(io, out, 'out.nc', SLUICE_NEXT)
  call sluice_put(io, var(1), values, dims='lev', start=[2], count=[1])
  call sluice_reserve(io, var(2), room, [2, 2])
  room = transpose(values(2:3, :))
  call sluice_put(io, var(3), [4, 3, 2, 1])
  call sluice_put(io, var(4), 2.5d0)
  call sluice_commit(io, out, ticket)
  call sluice_prefetch(io, 'out.nc', 'part', found, ticket, list, record=1, dims='lev', start=[2], stat=stat)
  done = .false.
  do while (.not. done)
    call sluice_test(io, ticket, done)
  end do
  if (stat /= SLUICE_OK .or. any(found /= reshape([4, 3, 2, 1], [2, 2]))) error stop 'a read'

  stat = -huge(stat)
  call sluice_free(io, 2**32 + out, stat, message)
  if (stat /= SLUICE_EBADID) error stop 'an id that needs 8 bytes'
  call sluice_group_invite(io, 'alone', 'kinds', group, ticket)
  call sluice_wait(io, ticket)
  call sluice_group_members(io, group, size=members)
  if (members /= 1) error stop 'the members'
  call sluice_def_var(io, SLUICE_FIELDS, 'F', SLUICE_FLOAT, 'time', field)
  call sluice_set_clock(io, 'noleap', '2000-01-01')
  seconds = 60
  call sluice_set_time(io, seconds)
  call sluice_set_time(io, 120.0)
  call sluice_is_due(io, field, done)
  if (done) error stop 'a field without a stream'
  stop
end program
