! Groups, events and the directory.
module sluice_groups
  use sluice_basics
  implicit none

  integer, parameter :: SLUICE_EVENT_ANY = 0, SLUICE_EVENT_INVITED = 1, SLUICE_EVENT_FORMED = 2, &
    SLUICE_EVENT_MEMBER_LEFT = 3, SLUICE_EVENT_MEMBER_LOST = 4, SLUICE_EVENT_DISSOLVED = 5, &
    SLUICE_EVENT_WRITE_FAILED = 6, SLUICE_EVENT_STOPPING = 7, SLUICE_EVENT_RAISED = 8

  type :: sluice_event
    integer :: kind = 0
    character(:), allocatable :: name, source, message, value
  end type

  abstract interface
    subroutine sluice_handler(context, event)
      import
      type(sluice_context), intent(in) :: context
      type(sluice_event), intent(in) :: event
    end subroutine
  end interface

  type, bind(C) :: c_event
    integer(c_int) :: kind
    type(c_ptr) :: name, source, message, value
    integer(c_int64_t) :: size
  end type

  ! Holds a Fortran handler for the C callback. It is never freed.
  type :: registration
    procedure(sluice_handler), pointer, nopass :: handler
  end type

contains

  subroutine sluice_group_invite(context, name, members, group, formed, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: name, members
    class(*), intent(inout) :: group
    type(sluice_ticket), intent(out), optional :: formed
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own
    integer(c_int) :: made

    call finish(c_group_invite(context%handle, to_c(name), to_c(members), made, own%number), stat, errmsg)
    call set_integer(group, made)
    if (present(formed)) formed = own
  end subroutine

  recursive subroutine sluice_group_join(context, name, group, formed, accept, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: name
    class(*), intent(inout) :: group
    type(sluice_ticket), intent(out), optional :: formed
    class(*), intent(in), optional :: accept
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sluice_ticket) :: own
    integer(c_int) :: answer, made

    answer = 1
    if (present(accept)) answer = merge(1, 0, logical_of(accept))
    call finish(c_group_join(context%handle, to_c(name), answer, made, own%number), stat, errmsg)
    call set_integer(group, made)
    if (present(formed)) formed = own
  end subroutine

  recursive subroutine sluice_group_members(context, group, members, size, index, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: group
    character(:), allocatable, intent(out), optional :: members
    class(*), intent(inout), optional :: size, index
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: names
    integer(c_int) :: count, own, code

    code = c_group_members(context%handle, int_of(group), names, count, own)
    call finish(code, stat, errmsg)
    if (code /= SLUICE_OK) return
    if (present(members)) members = from_c(names)
    call set_integer(size, count)
    call set_integer(index, own + 1)
  end subroutine

  subroutine sluice_group_fence(context, group, ticket, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: group
    type(sluice_ticket), intent(out) :: ticket
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_group_fence(context%handle, int_of(group), ticket%number), stat, errmsg)
  end subroutine

  subroutine sluice_group_leave(context, group, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: group
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_group_leave(context%handle, int_of(group)), stat, errmsg)
  end subroutine

  subroutine sluice_group_dissolve(context, group, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: group
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_group_dissolve(context%handle, int_of(group)), stat, errmsg)
  end subroutine

  subroutine run_handler(handle, raw, argument) bind(C, name="")
    type(c_ptr), value :: handle, argument
    type(c_event), intent(in) :: raw
    type(registration), pointer :: own
    type(sluice_event) :: event

    call c_f_pointer(argument, own)
    event%kind = raw%kind
    event%name = from_c(raw%name)
    event%source = from_c(raw%source)
    event%message = from_c(raw%message)
    event%value = from_c(raw%value, raw%size)
    call own%handler(sluice_context(handle), event)
  end subroutine

  subroutine sluice_add_handler(context, kind, handler, id, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: kind
    procedure(sluice_handler) :: handler
    class(*), intent(inout), optional :: id
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(registration), pointer :: own
    integer(c_int) :: made

    allocate (own)
    own%handler => handler
    call finish(c_add_handler(context%handle, int_of(kind), c_funloc(run_handler), c_loc(own), made), &
      stat, errmsg)
    call set_integer(id, made)
  end subroutine

  subroutine sluice_remove_handler(context, id, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: id
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_remove_handler(context%handle, int_of(id)), stat, errmsg)
  end subroutine

  subroutine sluice_raise(context, name, audience, value, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: name
    character(*), intent(in), optional :: audience, value
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: bytes

    bytes = ''
    if (present(value)) bytes = value
    call finish(c_raise(context%handle, to_c(name), to_c(audience), bytes, len(bytes, int64)), stat, errmsg)
  end subroutine

  subroutine sluice_publish(context, key, value, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: key, value
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_publish(context%handle, to_c(key), value, len(value, int64)), stat, errmsg)
  end subroutine

  subroutine sluice_withdraw(context, key, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: key
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_withdraw(context%handle, to_c(key)), stat, errmsg)
  end subroutine

  subroutine sluice_lookup(context, key, value, hints, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: key
    character(:), allocatable, intent(out) :: value
    character(*), intent(in), optional :: hints
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: found
    integer(int64) :: length
    integer(c_int) :: code

    code = c_lookup(context%handle, to_c(key), to_c(hints), found, length)
    value = ''
    if (code == SLUICE_OK) value = from_c(found, length)
    call finish(code, stat, errmsg)
  end subroutine
end module
