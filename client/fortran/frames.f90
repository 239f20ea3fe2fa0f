! Collections, frames and tickets, and what the calls on arrays do whatever their type.
module sluice_frames
  use sluice_basics
  implicit none

contains

  subroutine sluice_def_collection(context, name, collection, hints, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: name
    integer, intent(out) :: collection
    character(*), intent(in), optional :: hints
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_def_collection(context%handle, to_c(name), to_c(hints), collection), stat, errmsg)
  end subroutine

  subroutine sluice_layout_view(context, layout, order, view, pad_low, pad_high, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: layout
    character(*), intent(in) :: order
    integer, intent(out) :: view
    integer, intent(in), optional :: pad_low(:), pad_high(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), allocatable :: low(:), high(:)

    allocate (low(count_names(order)), high(count_names(order)), source=0_int64)
    if (present(pad_low)) low = pad_low
    if (present(pad_high)) high = pad_high
    if (any([size(low), size(high)] /= count_names(order))) then
      call report(SLUICE_EINVAL, 'pad_low and pad_high need an entry for each name in order', stat, errmsg)
      return
    end if
    call finish(c_layout_view(context%handle, layout, dims_to_c(order), reversed(low), reversed(high), view), &
      stat, errmsg)
  end subroutine

  subroutine sluice_def_var(context, collection, name, type, dims, var, layout, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: collection, type
    character(*), intent(in) :: name, dims
    integer, intent(out) :: var
    integer, intent(in), optional :: layout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code

    code = c_def_var(context%handle, collection, to_c(name), type, dims_to_c(dims), or_none(layout), var)
    if (code == SLUICE_OK) call note_variable(context%state, var, type)
    call finish(code, stat, errmsg)
  end subroutine

  subroutine sluice_set_var_hints(context, var, hints, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: var
    character(*), intent(in) :: hints
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_set_var_hints(context%handle, var, to_c(hints)), stat, errmsg)
  end subroutine

  subroutine sluice_del_att(context, owner, name, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: owner
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_put_att(context%handle, owner, to_c(name), SLUICE_CHAR, 0_int64, c_null_ptr), &
      stat, errmsg)
  end subroutine

  subroutine sluice_begin(context, collection, path, record, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: collection
    character(*), intent(in) :: path
    integer, intent(in), optional :: record
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: index

    if (.not. record_to_c(record, SLUICE_NEXT, index, stat, errmsg)) return
    call finish(c_begin(context%handle, collection, to_c(path), index), stat, errmsg)
  end subroutine

  subroutine sluice_fail_frame(context, collection, reason, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: collection
    character(*), intent(in) :: reason
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_fail_frame(context%handle, collection, to_c(reason)), stat, errmsg)
  end subroutine

  subroutine sluice_commit(context, collection, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: collection
    type(sluice_ticket), intent(out), optional :: ticket
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own

    call finish(c_commit(context%handle, collection, own%number), stat, errmsg)
    if (present(ticket)) ticket = own
  end subroutine

  subroutine sluice_close_file(context, collection, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: collection
    type(sluice_ticket), intent(out), optional :: ticket
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own

    call finish(c_close_file(context%handle, collection, own%number), stat, errmsg)
    if (present(ticket)) ticket = own
  end subroutine

  recursive subroutine sluice_wait(context, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    type(sluice_ticket), intent(in) :: ticket
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code

    code = c_wait(context%handle, ticket%number)
    call unpack_read(context, ticket, code)
    call finish(code, stat, errmsg)
  end subroutine

  recursive subroutine sluice_test(context, ticket, done, stat, errmsg)
    type(sluice_context), intent(in) :: context
    type(sluice_ticket), intent(in) :: ticket
    logical, intent(out) :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer, code

    code = c_test(context%handle, ticket%number, answer)
    done = .false.
    if (code /= SLUICE_EBADID) done = answer /= 0
    if (done) call unpack_read(context, ticket, code)
    call finish(code, stat, errmsg)
  end subroutine

  pure integer function or_none(layout)
    integer, intent(in), optional :: layout

    or_none = SLUICE_NONE
    if (present(layout)) or_none = layout
  end function

  ! Tells whether they are all there, or none is, and have an entry for each name.
  logical function hyperslab_to_c(dims, start, count, names, starts, counts)
    character(*), intent(in), optional :: dims
    integer, intent(in), optional :: start(:), count(:)
    character(:, c_char), allocatable, intent(out) :: names
    integer(int64), allocatable, intent(out) :: starts(:), counts(:)

    names = to_c(dims)
    allocate (starts(0), counts(0))
    if (present(start)) starts = start - 1_int64
    if (present(start)) counts = spread(1_int64, 1, size(start))
    if (present(count)) counts = count
    hyperslab_to_c = all(count_names(names(:len(names) - 1)) == [size(starts), size(counts)])
  end function

  ! A put that is refused here must fail its frame like any other.
  subroutine refuse_put(context, var, message, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: var
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code

    code = c_put(context%handle, var, 0, c_null_ptr, 0_int64)
    call report(code, message, stat, errmsg)
  end subroutine

  subroutine put_values(context, var, type, data, elements, dims, start, count, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: var, type
    type(c_ptr), intent(in) :: data
    integer(int64), intent(in) :: elements
    character(*), intent(in), optional :: dims
    integer, intent(in), optional :: start(:), count(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable :: names
    integer(int64), allocatable :: starts(:), counts(:)

    if (.not. (present(dims) .or. present(start) .or. present(count))) then
      call finish(c_put(context%handle, var, type, data, elements), stat, errmsg)
    else if (hyperslab_to_c(dims, start, count, names, starts, counts)) then
      call finish(c_put_hyperslab(context%handle, var, names, starts, counts, type, data, elements), &
        stat, errmsg)
    else
      call refuse_put(context, var, 'start and count need an entry for each name in dims', stat, errmsg)
    end if
  end subroutine

  subroutine put_attribute(context, owner, name, type, values, elements, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: owner, type
    character(*), intent(in) :: name
    type(c_ptr), intent(in) :: values
    integer(int64), intent(in) :: elements
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), target :: kept

    kept = elements
    if (type == SLUICE_CHAR) kept = len_trim(from_c(values, elements))
    ! A null pointer would remove the attribute.
    call finish(c_put_att(context%handle, owner, to_c(name), type, kept, &
      merge(values, c_loc(kept), kept > 0)), stat, errmsg)
  end subroutine

  subroutine reserve_room(context, var, type, shape, rank, room, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: var, type, shape(:), rank
    type(c_ptr), intent(out) :: room
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: at

    room = c_null_ptr
    at = 0
    if (associated(context%state)) at = findloc(context%state%variables, var, 1)
    if (size(shape) /= rank) then
      call refuse_put(context, var, 'shape needs an entry for each dimension of the pointer', stat, errmsg)
      return
    else if (at > 0) then
      if (context%state%types(at) /= type) then
        call refuse_put(context, var, 'the pointer must have the type of the variable', stat, errmsg)
        return
      end if
    end if
    call finish(c_reserve(context%handle, var, product(int(shape, int64)), room), stat, errmsg)
  end subroutine

  ! `place` has a rank only if it is not contiguous.
  subroutine prefetch_values(context, path, var, type, place, elements, ticket, layout, record, dims, &
      start, count, hints, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: path, var
    integer, intent(in) :: type
    type(section), intent(in) :: place
    integer(int64), intent(in) :: elements
    type(sluice_ticket), intent(out) :: ticket
    integer, intent(in), optional :: layout, record, start(:), count(:)
    character(*), intent(in), optional :: dims, hints
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable :: names
    integer(int64), allocatable :: starts(:), counts(:)
    integer(int64) :: index
    integer(int8), pointer :: packed(:)
    type(c_ptr) :: data
    integer(c_int) :: code

    if (.not. record_to_c(record, SLUICE_NONE, index, stat, errmsg)) return
    if (.not. hyperslab_to_c(dims, start, count, names, starts, counts)) then
      call report(SLUICE_EINVAL, 'start and count need an entry for each name in dims', stat, errmsg)
      return
    end if
    data = transfer(place%first, data)
    if (place%rank > 0) then
      ! It starts as a copy, since a read leaves some elements untouched.
      allocate (packed(product(place%extents)*place%element_bytes))
      data = c_loc(packed)
      call c_copy_section(place%first, place%rank, place%extents, place%strides, place%element_bytes, data, 1)
    end if
    code = c_prefetch(context%handle, to_c(path), to_c(var), index, names, starts, counts, or_none(layout), &
      type, data, elements, to_c(hints), ticket%number)
    if (place%rank > 0 .and. code == SLUICE_OK) then
      call note_read(context%state, packed_read(ticket%number, place, packed))
    else if (place%rank > 0) then
      deallocate (packed)
    end if
    call finish(code, stat, errmsg)
  end subroutine

  subroutine unpack_read(context, ticket, code)
    type(sluice_context), intent(in) :: context
    type(sluice_ticket), intent(in) :: ticket
    integer(c_int), intent(in) :: code
    integer :: at

    if (.not. associated(context%state)) return
    do at = 1, size(context%state%reads)
      if (context%state%reads(at)%ticket == ticket%number) exit
    end do
    if (at > size(context%state%reads)) return
    associate (place => context%state%reads(at)%destination)
      if (code == SLUICE_OK) call c_copy_section(place%first, place%rank, place%extents, place%strides, &
        place%element_bytes, c_loc(context%state%reads(at)%packed), 0)
    end associate
    deallocate (context%state%reads(at)%packed)
    call forget_read(context%state, at)
  end subroutine
end module
