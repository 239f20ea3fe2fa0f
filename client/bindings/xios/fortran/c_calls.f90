! The types that the modules share, and the interfaces of the C++ side. Models do not use this module.
module sluice_xios_c_calls
  use, intrinsic :: iso_c_binding
  implicit none

  type, bind(c) :: xios_duration
    real(c_double) :: year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, timestep = 0
  end type

  type, bind(c) :: xios_date
    integer(c_int) :: year, month, day, hour, minute, second
  end type

  interface
    subroutine c_initialize(id, length, local, returned) bind(c, name="sluice_xios_initialize")
      import
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length
      integer(c_int), intent(in), optional :: local
      integer(c_int), intent(out), optional :: returned
    end subroutine

    subroutine c_finalize() bind(c, name="sluice_xios_finalize")
    end subroutine

    subroutine c_init_server() bind(c, name="sluice_xios_init_server")
    end subroutine

    subroutine c_context_initialize(id, length, ranks) bind(c, name="sluice_xios_context_initialize")
      import
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length, ranks
    end subroutine

    logical(c_bool) function c_context_is_initialized(id, length) bind(c, name="sluice_xios_context_is_initialized")
      import
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length
    end function

    subroutine c_close_context_definition() bind(c, name="sluice_xios_close_context_definition")
    end subroutine

    subroutine c_context_finalize() bind(c, name="sluice_xios_context_finalize")
    end subroutine

    subroutine c_set_current_context(element) bind(c, name="sluice_xios_set_current_context")
      import
      type(c_ptr), value :: element
    end subroutine

    type(c_ptr) function c_current_context() bind(c, name="sluice_xios_current_context")
      import
    end function

    type(c_ptr) function c_find(kind, is_group, id, length, is_required) bind(c, name="sluice_xios_find")
      import
      character(kind=c_char), intent(in) :: kind(*), id(*)
      logical(c_bool), value :: is_group, is_required
      integer(c_int), value :: length
    end function

    type(c_ptr) function c_add_child(parent, kind, is_group, id, length) bind(c, name="sluice_xios_add_child")
      import
      type(c_ptr), value :: parent
      character(kind=c_char), intent(in) :: kind(*), id(*)
      logical(c_bool), value :: is_group
      integer(c_int), value :: length
    end function

    subroutine c_set(element, name, data, length, rank, shape) bind(c, name="sluice_xios_set")
      import
      type(c_ptr), value :: element, data
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: length, rank
      integer(c_int), intent(in) :: shape(*)
    end subroutine

    subroutine c_get(element, name, data, length, rank, shape) bind(c, name="sluice_xios_get")
      import
      type(c_ptr), value :: element, data
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: length, rank
      integer(c_int), intent(in) :: shape(*)
    end subroutine

    logical(c_bool) function c_is_defined(element, name) bind(c, name="sluice_xios_is_defined")
      import
      type(c_ptr), value :: element
      character(kind=c_char), intent(in) :: name(*)
    end function

    subroutine c_solve_inheritance() bind(c, name="sluice_xios_solve_inheritance")
    end subroutine

    logical(c_bool) function c_get_number(id, length, type, value) bind(c, name="sluice_xios_get_number")
      import
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length, type
      real(c_double), intent(out) :: value
    end function

    logical(c_bool) function c_get_text(id, length, text, text_length) bind(c, name="sluice_xios_get_text")
      import
      character(kind=c_char), intent(in) :: id(*)
      character(kind=c_char), intent(inout) :: text(*)
      integer(c_int), value :: length, text_length
    end function

    logical(c_bool) function c_set_number(id, length, value) bind(c, name="sluice_xios_set_number")
      import
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length
      real(c_double), value :: value
    end function

    logical(c_bool) function c_set_text(id, length, text, text_length) bind(c, name="sluice_xios_set_text")
      import
      character(kind=c_char), intent(in) :: id(*), text(*)
      integer(c_int), value :: length, text_length
    end function

    subroutine c_check_calendar() bind(c, name="sluice_xios_check_calendar")
    end subroutine

    subroutine c_update_calendar(step) bind(c, name="sluice_xios_update_calendar")
      import
      integer(c_int), value :: step
    end subroutine

    subroutine c_dates(origin, start, current) bind(c, name="sluice_xios_get_dates")
      import
      type(xios_date), intent(out), optional :: origin, start, current
    end subroutine

    subroutine c_add_to_date(date, span, sum) bind(c, name="sluice_xios_add_to_date")
      import
      type(xios_date), intent(in) :: date
      type(xios_duration), intent(in) :: span
      type(xios_date), intent(out) :: sum
    end subroutine

    integer(c_int64_t) function c_seconds_since_origin(date) bind(c, name="sluice_xios_seconds_since_origin")
      import
      type(xios_date), intent(in) :: date
    end function

    integer(c_int) function c_day_length() bind(c, name="sluice_xios_day_length")
      import
    end function

    subroutine c_format_date(date, text, length) bind(c, name="sluice_xios_format_date")
      import
      type(xios_date), intent(in) :: date
      character(kind=c_char), intent(out) :: text(*)
      integer(c_int), value :: length
    end subroutine

    subroutine c_parse_date(text, length, date) bind(c, name="sluice_xios_parse_date")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_int), value :: length
      type(xios_date), intent(out) :: date
    end subroutine

    subroutine c_format_duration(span, text, length) bind(c, name="sluice_xios_format_duration")
      import
      type(xios_duration), intent(in) :: span
      character(kind=c_char), intent(out) :: text(*)
      integer(c_int), value :: length
    end subroutine

    subroutine c_parse_duration(text, length, span) bind(c, name="sluice_xios_parse_duration")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_int), value :: length
      type(xios_duration), intent(out) :: span
    end subroutine

    logical(c_bool) function c_is_wanted(element, id, length) bind(c, name="sluice_xios_is_wanted")
      import
      type(c_ptr), value :: element
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length
    end function

    subroutine c_send(element, id, length, data, bytes, rank, shape, tile) bind(c, name="sluice_xios_send")
      import
      type(c_ptr), value :: element
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length, bytes, rank
      type(*), intent(in) :: data(*)
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int), intent(in), optional :: tile
    end subroutine

    subroutine c_receive(element, id, length, data, bytes, rank, shape) bind(c, name="sluice_xios_receive")
      import
      type(c_ptr), value :: element
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length, bytes, rank
      type(*), intent(inout) :: data(*)
      integer(c_int64_t), intent(in) :: shape(*)
    end subroutine

    logical(c_bool) function c_is_active(element, id, length, in_this_step) bind(c, name="sluice_xios_is_active")
      import
      type(c_ptr), value :: element
      character(kind=c_char), intent(in) :: id(*)
      integer(c_int), value :: length
      logical(c_bool), value :: in_this_step
    end function
  end interface

contains

  ! The element with that id in the current context. It is an error if there is none.
  type(c_ptr) function element_named(kind, is_group, id)
    character(*), intent(in) :: kind, id
    logical, intent(in) :: is_group
    element_named = c_find(kind//c_null_char, logical(is_group, c_bool), id, len(id), .true._c_bool)
  end function

  logical function has_element(kind, is_group, id)
    character(*), intent(in) :: kind, id
    logical, intent(in) :: is_group
    has_element = c_associated(c_find(kind//c_null_char, logical(is_group, c_bool), id, len(id), .false._c_bool))
  end function

  type(c_ptr) function new_child(parent, kind, is_group, id)
    type(c_ptr), intent(in) :: parent
    character(*), intent(in) :: kind
    logical, intent(in) :: is_group
    character(*), intent(in), optional :: id
    if (present(id)) then
      new_child = c_add_child(parent, kind//c_null_char, logical(is_group, c_bool), id, len(id))
    else
      new_child = c_add_child(parent, kind//c_null_char, logical(is_group, c_bool), " ", 1)
    end if
  end function

  logical function has_attribute(element, name)
    type(c_ptr), intent(in) :: element
    character(*), intent(in) :: name
    has_attribute = c_is_defined(element, name//c_null_char)
  end function

end module
