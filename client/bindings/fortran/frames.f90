! Collections, frames and tickets.
module sluice_frames
  use sluice_basics
  implicit none

contains

  subroutine sluice_def_collection(context, name, collection, hints, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: name
    class(*), intent(inout) :: collection
    character(*), intent(in), optional :: hints
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: made

    call finish(c_def_collection(context%handle, to_c(name), to_c(hints), made), stat, errmsg)
    call set_integer(collection, made)
  end subroutine

  subroutine sluice_def_dim(context, collection, name, length, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: collection, length
    character(*), intent(in) :: name
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_def_dim(context%handle, int_of(collection), to_c(name), long_of(length)), stat, errmsg)
  end subroutine

  subroutine sluice_def_var(context, collection, name, type, dims, var, layout, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: collection, type
    character(*), intent(in) :: name, dims
    class(*), intent(inout) :: var
    class(*), intent(in), optional :: layout
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: made

    call finish(c_def_var(context%handle, int_of(collection), to_c(name), int_of(type), dims_to_c(dims), &
      int_of(layout, SLUICE_NONE), made), stat, errmsg)
    call set_integer(var, made)
  end subroutine

  subroutine sluice_set_var_hints(context, var, hints, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: var
    character(*), intent(in) :: hints
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_set_var_hints(context%handle, int_of(var), to_c(hints)), stat, errmsg)
  end subroutine

  subroutine sluice_del_att(context, owner, name, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: owner
    character(*), intent(in) :: name
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_put_att(context%handle, int_of(owner), to_c(name), SLUICE_CHAR, 0_int64, c_null_ptr), &
      stat, errmsg)
  end subroutine

  subroutine sluice_begin(context, collection, path, record, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: collection
    character(*), intent(in) :: path
    class(*), intent(in), optional :: record
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: number

    number = long_of(record, SLUICE_NEXT)
    if (number < 1 .and. number /= SLUICE_NEXT) then
      call report(SLUICE_EINVAL, 'records count from 1', stat, errmsg)
      return
    end if
    if (number /= SLUICE_NEXT) number = number - 1
    call finish(c_begin(context%handle, int_of(collection), to_c(path), number), stat, errmsg)
  end subroutine

  subroutine sluice_fail_frame(context, collection, reason, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: collection
    character(*), intent(in) :: reason
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_fail_frame(context%handle, int_of(collection), to_c(reason)), stat, errmsg)
  end subroutine

  subroutine sluice_commit(context, collection, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: collection
    type(sluice_ticket), intent(out), optional :: ticket
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own

    call finish(c_commit(context%handle, int_of(collection), own%number), stat, errmsg)
    if (present(ticket)) ticket = own
  end subroutine

  subroutine sluice_close_file(context, collection, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: collection
    type(sluice_ticket), intent(out), optional :: ticket
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own

    call finish(c_close_file(context%handle, int_of(collection), own%number), stat, errmsg)
    if (present(ticket)) ticket = own
  end subroutine

  recursive subroutine sluice_wait(context, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    type(sluice_ticket), intent(in) :: ticket
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_wait(context%handle, ticket%number), stat, errmsg)
  end subroutine

  recursive subroutine sluice_test(context, ticket, done, stat, errmsg)
    type(sluice_context), intent(in) :: context
    type(sluice_ticket), intent(in) :: ticket
    class(*), intent(inout) :: done
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer

    call finish(c_test(context%handle, ticket%number, answer), stat, errmsg)
    call set_logical(done, answer /= 0)
  end subroutine
end module
