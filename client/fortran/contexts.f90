! Starting and ending, and the calls about a context as a whole.
module sluice_contexts
  use mpi_f08, only: MPI_Comm
  use sluice_basics
  implicit none

  ! Each takes the communicators of both `mpi` and `mpi_f08`.
  interface sluice_init
    module procedure init_integer, init_typed
  end interface
  interface sluice_connect
    module procedure connect_integer, connect_typed
  end interface

contains

  subroutine init_integer(comm, stat, errmsg)
    integer, intent(out) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_init(comm), stat, errmsg)
  end subroutine

  subroutine init_typed(comm, stat, errmsg)
    type(MPI_Comm), intent(out) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call init_integer(comm%MPI_VAL, stat, errmsg)
  end subroutine

  subroutine sluice_finalize(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_finalize(), stat, errmsg)
  end subroutine

  subroutine sluice_serve(configuration, stat, errmsg)
    character(*), intent(in), optional :: configuration
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_serve(to_c(configuration)), stat, errmsg)
  end subroutine

  subroutine connect_integer(comm, name, context, hints, stat, errmsg)
    integer, intent(in) :: comm
    character(*), intent(in) :: name
    type(sluice_context), intent(out) :: context
    character(*), intent(in), optional :: hints
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_connect(comm, to_c(name), to_c(hints), context%handle), stat, errmsg)
    if (.not. c_associated(context%handle)) return
    allocate (context%state)
    allocate (context%state%variables(0), context%state%types(0), context%state%reads(0))
  end subroutine

  subroutine connect_typed(comm, name, context, hints, stat, errmsg)
    type(MPI_Comm), intent(in) :: comm
    character(*), intent(in) :: name
    type(sluice_context), intent(out) :: context
    character(*), intent(in), optional :: hints
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call connect_integer(comm%MPI_VAL, name, context, hints, stat, errmsg)
  end subroutine

  subroutine sluice_disconnect(context, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code
    integer :: i

    code = c_disconnect(context%handle)
    ! The state itself stays, for the copies of the context. From a handler the call is refused.
    if (associated(context%state) .and. code /= SLUICE_EORDER) then
      do i = 1, size(context%state%reads)
        deallocate (context%state%reads(i)%packed)
      end do
      context%state = context_state([integer ::], [integer ::], [packed_read ::])
    end if
    call finish(code, stat, errmsg)
  end subroutine

  recursive subroutine sluice_abort(context, reason, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: reason
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_abort(context%handle, to_c(reason)), stat, errmsg)
  end subroutine

  recursive subroutine sluice_query(context, json, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(:), allocatable, intent(out) :: json
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: found

    call finish(c_query(context%handle, found), stat, errmsg)
    json = from_c(found)
  end subroutine

  recursive subroutine sluice_log(context, text, level, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: text
    integer, intent(in), optional :: level
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: chosen

    chosen = SLUICE_LOG_INFO
    if (present(level)) chosen = level
    call finish(c_log(context%handle, chosen, to_c(text)), stat, errmsg)
  end subroutine

  subroutine sluice_free(context, id, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: id
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_free(context%handle, id), stat, errmsg)
  end subroutine

  subroutine sluice_set_clock(context, calendar, start, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: calendar, start
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_set_clock(context%handle, to_c(calendar), to_c(start)), stat, errmsg)
  end subroutine

  subroutine sluice_set_time(context, seconds, stat, errmsg)
    type(sluice_context), intent(in) :: context
    real(c_double), intent(in) :: seconds
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_set_time(context%handle, seconds), stat, errmsg)
  end subroutine

  recursive subroutine sluice_is_due(context, field, due, stat, errmsg)
    type(sluice_context), intent(in) :: context
    integer, intent(in) :: field
    logical, intent(out) :: due
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer, code

    code = c_is_due(context%handle, field, answer)
    due = .false.
    if (code == SLUICE_OK) due = answer /= 0
    call finish(code, stat, errmsg)
  end subroutine

  subroutine sluice_checkpoint(context, path, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: path
    type(sluice_ticket), intent(out), optional :: ticket
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own

    call finish(c_checkpoint(context%handle, to_c(path), own%number), stat, errmsg)
    if (present(ticket)) ticket = own
  end subroutine

  subroutine sluice_restore(context, path, seconds, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: path
    real(c_double), intent(out) :: seconds
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_restore(context%handle, to_c(path), seconds), stat, errmsg)
  end subroutine
end module
