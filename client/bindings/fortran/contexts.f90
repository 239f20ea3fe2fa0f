! The calls that act on the program or on a context as a whole.
module sluice_contexts
  use sluice_basics
  implicit none

contains

  subroutine sluice_finalize(stat, errmsg)
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_finalize(), stat, errmsg)
  end subroutine

  subroutine sluice_serve(configuration, stat, errmsg)
    character(*), intent(in), optional :: configuration
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_serve(to_c(configuration)), stat, errmsg)
  end subroutine

  subroutine sluice_disconnect(context, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_disconnect(context%handle), stat, errmsg)
  end subroutine

  recursive subroutine sluice_abort(context, reason, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: reason
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_abort(context%handle, to_c(reason)), stat, errmsg)
  end subroutine

  recursive subroutine sluice_query(context, json, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(:), allocatable, intent(out) :: json
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: found
    integer(c_int) :: code

    code = c_query(context%handle, found)
    json = ''
    if (code == SLUICE_OK) json = from_c(found)
    call finish(code, stat, errmsg)
  end subroutine

  recursive subroutine sluice_log(context, text, level, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: text
    class(*), intent(in), optional :: level
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_log(context%handle, int_of(level, SLUICE_LOG_INFO), to_c(text)), stat, errmsg)
  end subroutine

  subroutine sluice_free(context, id, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: id
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_free(context%handle, int_of(id)), stat, errmsg)
  end subroutine

  subroutine sluice_set_clock(context, calendar, start, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: calendar, start
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_set_clock(context%handle, to_c(calendar), to_c(start)), stat, errmsg)
  end subroutine

  recursive subroutine sluice_is_due(context, field, due, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: field
    class(*), intent(inout) :: due
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer, code

    code = c_is_due(context%handle, int_of(field), answer)
    if (code /= SLUICE_OK) answer = 0
    call set_logical(due, answer /= 0)
    call finish(code, stat, errmsg)
  end subroutine

  subroutine sluice_checkpoint(context, path, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: path
    type(sluice_ticket), intent(out), optional :: ticket
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own

    call finish(c_checkpoint(context%handle, to_c(path), own%number), stat, errmsg)
    if (present(ticket)) ticket = own
  end subroutine
end module
