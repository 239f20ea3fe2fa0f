! Every call of the Fortran module, on two ranks and with `use mpi`. test_bindings.py checks what it writes.
module handlers
  use sluice
  implicit none
  character(:), allocatable :: heard
contains
  subroutine hear(context, event)
    type(sluice_context), intent(in) :: context
    type(sluice_event), intent(in) :: event

    heard = event%name//'/'//event%source//'/'//event%value
    call sluice_log(context, 'heard '//heard, SLUICE_LOG_WARNING)
  end subroutine
end module

program fortran_calls
  use, intrinsic :: iso_fortran_env
  use mpi
  use handlers
  implicit none

  type(sluice_context) :: io
  type(sluice_ticket) :: ticket
  integer :: comm, rank, ierror, grid, list, stat
  character(400) :: message

  call sluice_init(comm)
  call MPI_Comm_rank(comm, rank, ierror)
  call sluice_connect(comm, 'fortran   ', io, hints='timeout = 1 min; buffer=1 MiB')
  call sluice_layout_blocks(io, 'x y', [4, 6], [1, 3*rank + 1], [4, 3], grid)
  call sluice_layout_indices(io, 'x y', [4_int64, 6_int64], [24_int64 - rank, 0_int64, 1_int64 + rank], list)
  call write_arrays()
  call read_arrays()
  call make_mistakes()
  call mistake_shapes()
  call mistake_order_and_counting()
  call use_streams()
  call meet()
  if (command_argument_count() > 0) call sluice_free(io, 999)
  call sluice_disconnect(io)
  call sluice_begin(io, 1, 'late.nc', stat=stat, errmsg=message)
  call require_error(SLUICE_EBADID, 'disconnected')
  call sluice_finalize()

contains

  subroutine require(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what

    if (.not. condition) error stop what
  end subroutine

  subroutine require_error(code, words)
    integer, intent(in) :: code
    character(*), intent(in) :: words

    call require(stat == code .and. index(message, words) > 0, 'expected '//words//', not '//trim(message))
  end subroutine

  subroutine write_arrays()
    real(real64) :: wide(8, 3, 2)
    real(real32), pointer :: room(:, :)
    integer :: out, pair, view, v(10), i

    wide = reshape([(real(i + 100*rank, real64), i=1, 48)], shape(wide))
    call sluice_def_collection(io, 'out', out, hints='format=cdf5')
    call sluice_def_dim(io, out, 'time', SLUICE_UNLIMITED)
    call sluice_def_dim(io, out, 'lev', 2_int64)
    call sluice_def_dim(io, out, 'letters', 3)
    call sluice_layout_blocks(io, 'x y', [4, 6], reshape([1, 1 + rank, 3, 5 + rank], [2, 2]), &
      reshape([2, 1, 2, 1], [2, 2]), pair)
    call sluice_layout_view(io, grid, 'x lev y', view, pad_low=[1, 0, 0], pad_high=[3, 0, 0])
    call sluice_def_var(io, out, 'section', SLUICE_FLOAT, 'x y lev time', v(1), grid)
    call sluice_def_var(io, out, 'listed', SLUICE_INT, 'x y time', v(2), list)
    call sluice_def_var(io, out, 'pair', SLUICE_SHORT, 'x y time', v(3), pair)
    call sluice_def_var(io, out, 'viewed', SLUICE_DOUBLE, 'x y lev time', v(4), view)
    call sluice_def_var(io, out, 'level', SLUICE_FLOAT, 'x y lev time', v(5), grid)
    call sluice_def_var(io, out, 'reserved', SLUICE_FLOAT, 'x y time', v(6), grid)
    call sluice_def_var(io, out, 'scalar', SLUICE_INT64, '', v(7))
    call sluice_def_var(io, out, 'words', SLUICE_CHAR, 'letters lev', v(8))
    call sluice_def_var(io, out, 'bytes', SLUICE_BYTE, 'lev', v(9))
    call sluice_def_var(io, out, 'gone', SLUICE_BYTE, 'lev', v(10))
    call sluice_free(io, v(10))
    call sluice_set_var_hints(io, v(1), 'compression=none')
    call sluice_put_att(io, v(1), 'units', 'K  ')
    call sluice_put_att(io, v(1), 'valid_range', [0.0_real32, 999.0_real32])
    call sluice_put_att(io, out, 'number', -7_int16)
    call sluice_put_att(io, out, 'empty', '')
    call sluice_put_att(io, out, 'gone', 1)
    call sluice_del_att(io, out, 'gone')

    call sluice_begin(io, out, 'out.nc', record=2)
    call sluice_put(io, v(1), wide(1:8:2, :, :))
    call sluice_put(io, v(2), [10, 0, 20] + rank)
    call sluice_put(io, v(3), int([1, 2, 3, 4] + 10*rank, int16))
    call sluice_put(io, v(4), reshape(wide, [8, 2, 3]))
    call sluice_put(io, v(5), wide(:4, :, 1), dims='lev', start=[2])
    call sluice_reserve(io, v(6), room, [4, 3])
    room = real(wide(:4, :, 1), real32)
    call sluice_put(io, v(7), 2_int64**40)
    call sluice_put(io, v(8), ['abc', 'de '])
    call sluice_put(io, v(9), [1_int8, -1_int8])
    call sluice_commit(io, out)
    call sluice_close_file(io, out, ticket)
    call sluice_wait(io, ticket)
  end subroutine

  subroutine read_arrays()
    real(real32), asynchronous :: whole(4, 3, 2), strided(9, 4)
    character(3), asynchronous :: words(2)
    type :: cell
      real(real64) :: other
      real(real32) :: value
    end type
    type(cell), asynchronous :: cells(4, 3)
    type(sluice_file_info) :: info
    type(sluice_dim_info) :: dim
    type(sluice_var_info) :: var
    type(sluice_att_info) :: att
    integer :: renamed, i
    logical :: done

    call sluice_prefetch(io, 'out.nc', 'section', whole, ticket, grid, record=2)
    call sluice_wait(io, ticket)
    call require(all(whole == reshape([(real(i + 100*rank), i=1, 48, 2)], shape(whole))), 'a whole array')
    strided = -1
    call sluice_layout_blocks(io, 'i j', [4, 6], [1, 3*rank + 1], [4, 3], renamed)
    call sluice_prefetch(io, 'out.nc', 'section', strided(8:2:-2, 2:), ticket, renamed, record=2, &
      dims='lev', start=[2], count=[1], hints='dims=x y')
    done = .false.
    do while (.not. done)
      call sluice_test(io, ticket, done)
    end do
    call require(all(strided(8:2:-2, 2:) == whole(:, :, 2)) .and. count(strided == -1) == 24, 'a section')
    cells = cell(-1, -1)
    call sluice_prefetch(io, 'out.nc', 'reserved', cells%value, ticket, grid, record=2)
    call sluice_wait(io, ticket)
    call require(all(cells(:, 2)%value == [9, 10, 11, 12] + 100*rank) .and. all(cells%other == -1), 'a component')
    call read_words(words)
    call sluice_wait(io, ticket)
    call require(all(words == ['abc', 'de ']), 'text')
    call read_words(words, 1, 'refresch=true', stat, message)
    call require_error(SLUICE_EINVAL, "did you mean 'refresh'")

    call sluice_inq_file(io, 'out.nc', info)
    call sluice_inq_dim(info, 'time', dim)
    call sluice_inq_var(info, 'section', var)
    call require(dim%unlimited .and. dim%length == 2 .and. size(info%vars) == 9, 'a header')
    call require(var%dims(1)%name == 'x' .and. var%dims(4)%name == 'time' .and. var%atts(1)%text == 'K', 'a variable')
    call sluice_inq_att(info, 'valid_range', att, var='section')
    call require(all(att%reals == [0, 999]), 'reals')
    call sluice_inq_att(info, 'number', att)
    call require(att%type == SLUICE_SHORT .and. all(att%integers == -7), 'integers')
    call sluice_inq_var(info, 'sektion', var, stat, message)
    call require_error(SLUICE_EMISMATCH, "did you mean 'section'")
    call sluice_free_info(info)
  end subroutine

  ! It passes absent arguments on, as a model's own wrapper would.
  subroutine read_words(words, record, hints, code, errmsg)
    character(3), asynchronous :: words(:)
    integer, optional :: record, code
    character(*), optional :: hints, errmsg

    call sluice_prefetch(io, 'out.nc', 'words', words, ticket, record=record, hints=hints, stat=code, errmsg=errmsg)
  end subroutine

  subroutine make_mistakes()
    real(real64), pointer :: room(:)
    integer :: out, var, layout, kind

    call sluice_def_collection(io, 'bad', out, 'fromat=cdf5', stat, message)
    call require_error(SLUICE_EINVAL, "did you mean 'format'")
    call sluice_layout_blocks(io, 'x y', [4, 6], [(1, kind=0, rank)], [4, 3], layout, stat=stat, errmsg=message)
    call require_error(SLUICE_EINVAL, 'an entry for each')
    call sluice_def_collection(io, 'bad', out)
    call sluice_def_var(io, out, 'T', SLUICE_FLOAT, 'x y time', var, grid)
    call sluice_begin(io, out, 'bad.nc', 0, stat, message)
    call require_error(SLUICE_EINVAL, 'records count from 1')
    do kind = 1, 3
      call sluice_begin(io, out, 'bad.nc')
      if (rank == 1 .and. kind == 1) then
        call sluice_put(io, var, [1.0, 2.0], stat=stat, errmsg=message)
        call require_error(SLUICE_EINVAL, "count is 2, but this rank's array has 12")
      else if (rank == 1 .and. kind == 2) then
        call sluice_reserve(io, var, room, [12], stat, message)
        call require_error(SLUICE_EINVAL, 'type of the variable')
      else if (rank == 1) then
        call sluice_fail_frame(io, out, 'no good')
      end if
      call sluice_commit(io, out, ticket)
      call sluice_wait(io, ticket, stat, message)
      call require_error(merge(SLUICE_EABORTED, SLUICE_EINVAL, kind == 3), 'rank 1')
      if (kind == 2) call require_error(SLUICE_EINVAL, 'type of the variable')
    end do
  end subroutine

  subroutine mistake_shapes()
    character(*), parameter :: cause = "the array has the shape (3, 4), but this rank's part has the shape (x=4, y=3"
    real(real32), asynchronous :: transposed(3, 4)
    real(real32), pointer :: room(:, :)
    integer :: out, var, way

    transposed = 0
    call sluice_def_collection(io, 'shapes', out)
    call sluice_def_dim(io, out, 'lev', 1)
    call sluice_def_var(io, out, 'T', SLUICE_FLOAT, 'x y lev time', var, grid)
    do way = 1, 3
      call sluice_begin(io, out, 'shapes.nc')
      if (rank == 0) then
        call sluice_put(io, var, reshape(transposed, [4, 1, 3]))
      else
        if (way == 1) call sluice_put(io, var, transposed, stat=stat, errmsg=message)
        if (way == 2) call sluice_put(io, var, transposed, 'lev', [1], stat=stat, errmsg=message)
        if (way == 3) call sluice_reserve(io, var, room, [3, 4], stat, message)
        call require_error(SLUICE_EINVAL, cause)
      end if
      call sluice_commit(io, out, ticket)
      call sluice_wait(io, ticket, stat, message)
      call require_error(SLUICE_EINVAL, cause)
      call require_error(SLUICE_EINVAL, 'record '//achar(iachar('0') + way))
    end do
    call sluice_prefetch(io, 'out.nc', 'reserved', transposed, ticket, grid, record=2)
    call sluice_wait(io, ticket, stat, message)
    call require_error(SLUICE_EINVAL, cause)
  end subroutine

  subroutine mistake_order_and_counting()
    real(real32), asynchronous :: values(4, 3)
    integer :: out, made, overlapping

    call sluice_def_collection(io, 'counting', out)
    call sluice_def_var(io, out, 'T', SLUICE_FLOAT, 'time y x', made, grid, stat, message)
    call require_error(SLUICE_EINVAL, "'time y x' must hold the layout's (x=4, y=6) together and in order; Fortran names")
    call sluice_def_var(io, out, 'T', SLUICE_FLOAT, 'time x y', made, grid, stat, message)
    call require_error(SLUICE_EINVAL, "'time' must come last")
    call sluice_layout_blocks(io, 'x y', [4, 6], [0, 1], [4, 3], made, stat=stat, errmsg=message)
    call require_error(SLUICE_EINVAL, "block 1 has start 0 and count 4 along 'x'")
    call sluice_layout_indices(io, 'x y', [4, 6], [1, 25], made, stat, message)
    call require_error(SLUICE_EINVAL, 'indices(2) is 25, outside the 24 cells of (x=4, y=6); indices start at 1, and 0')
    call sluice_layout_indices(io, 'x y', [4, 6], [7], overlapping)
    call sluice_def_var(io, out, 'T', SLUICE_FLOAT, 'x y', made, overlapping, stat, message)
    call require_error(SLUICE_EINVAL, 'rank 0 and rank 1 both hold the cell (x=3, y=2)')
    call sluice_prefetch(io, 'out.nc', 'reserved', values, ticket, grid, record=13)
    call sluice_wait(io, ticket, stat, message)
    call require_error(SLUICE_EMISMATCH, 'record 13,')
    call require_error(SLUICE_EMISMATCH, 'from 1 to 2')
    call sluice_prefetch(io, 'out.nc', 'section', values, ticket, grid, record=1, dims='lev', start=[3])
    call sluice_wait(io, ticket, stat, message)
    call require_error(SLUICE_EINVAL, "start 3 and count 1 along 'lev'")
    call sluice_prefetch(io, 'record 0 (y, x)'//achar(29)//'.nc', 'T', values, ticket, grid)
    call sluice_wait(io, ticket, stat, message)
    call require(index(message, "/record 0 (y, x)\x1d.nc'") > 0, message)
  end subroutine

  subroutine use_streams()
    type(sluice_context) :: other
    real(real64) :: seconds
    integer :: field, ramp, whole(3)
    real(real32) :: spaced(5)
    logical :: due

    call sluice_def_var(io, SLUICE_FIELDS, 'F', SLUICE_FLOAT, 'time', field)
    call sluice_set_clock(io, 'noleap', '2000-01-01')
    call sluice_set_time(io, 60.0_real64)
    call sluice_is_due(io, field, due)
    call require(.not. due, 'a field without a stream')
    call sluice_def_dim(io, SLUICE_FIELDS, 'x', 3)
    call sluice_def_var(io, SLUICE_FIELDS, 'ramp', SLUICE_FLOAT, 'x time', ramp)
    spaced = -1
    call sluice_get(io, ramp, spaced(::2))
    call sluice_get(io, ramp, whole)
    call require(all(spaced == [1, -1, 11, -1, 21]) .and. all(whole == [1, 11, 21]), 'an input')
    call sluice_get(io, ramp, spaced, stat, message)
    call require_error(SLUICE_EINVAL, 'has 3 elements')
    call sluice_free(io, ramp)
    call sluice_checkpoint(io, 'saved.nc', ticket)
    call sluice_wait(io, ticket, stat, message)
    call require_error(SLUICE_EINVAL, 'bad.nc')
    call sluice_connect(comm, 'fortran', other)
    call sluice_restore(other, 'saved.nc', seconds)
    call require(seconds == 60, 'a restored time')
    call MPI_Barrier(comm, ierror) ! The abort would fail a rank that is still restoring.
    call sluice_abort(other, 'enough')
    call sluice_disconnect(other, stat, message)
    call require_error(SLUICE_EABORTED, 'enough')
  end subroutine

  subroutine meet()
    type(sluice_context) :: other
    type(sluice_ticket) :: second
    character(:), allocatable :: text
    integer :: group, joined, members, own, handler

    call sluice_connect(comm, 'second', other)
    call sluice_group_invite(io, 'pair', 'fortran second', group, ticket)
    call sluice_group_join(other, 'pair', joined, second)
    call sluice_wait(io, ticket)
    call sluice_wait(other, second)
    call sluice_group_members(other, joined, text, members, own)
    call require(text == 'fortran second' .and. members == 2 .and. own == 2, 'the members')
    call sluice_group_fence(io, group, ticket)
    call sluice_group_fence(other, joined, second)
    call sluice_wait(io, ticket)
    call sluice_add_handler(other, SLUICE_EVENT_RAISED, hear, handler)
    call sluice_raise(io, 'news', 'pair', 'good')
    call sluice_poll(other, 60.0_real64)
    call require(heard == 'news/fortran/good', 'an event')
    call sluice_remove_handler(other, handler)
    call sluice_publish(io, 'key', 'value')
    call sluice_lookup(other, 'key', text)
    call require(text == 'value', 'a key')
    call sluice_withdraw(io, 'key')
    call sluice_lookup(other, 'key', text, 'wait_for=10 ms', stat, message)
    call require_error(SLUICE_ETIMEOUT, "'key'")
    call sluice_query(io, text)
    call require(index(text, '"name":"pair"') > 0, 'the status')
    call sluice_group_leave(other, joined)
    call sluice_group_dissolve(io, group)
    call sluice_disconnect(other)
  end subroutine
end program
