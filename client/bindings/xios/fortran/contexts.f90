! XIOS's calls that start and end a model and its contexts, and those on variables.
module sluice_xios_contexts
  use sluice_xios_c_calls
  use sluice_xios_elements, only: xios_context, xios_field
  implicit none
  private
  public :: xios_initialize, xios_finalize, xios_init_server, xios_oasis_enddef
  public :: xios_context_initialize, xios_context_is_initialized, xios_close_context_definition, xios_context_finalize
  public :: xios_set_current_context, xios_get_current_context, xios_solve_inheritance
  public :: xios_field_is_active, xios_getvar, xios_setvar

  interface xios_set_current_context
    module procedure set_current_by_handle, set_current_by_id
  end interface

  interface xios_field_is_active
    module procedure is_active_by_handle, is_active_by_id
  end interface

  interface xios_getvar
    module procedure get_double, get_float, get_integer, get_logical, get_text
  end interface

  interface xios_setvar
    module procedure set_double, set_float, set_integer, set_logical, set_text
  end interface

contains

  subroutine xios_initialize(client_id, local_comm, return_comm)
    character(*), intent(in) :: client_id
    integer, intent(in), optional :: local_comm
    integer, intent(out), optional :: return_comm
    call c_initialize(client_id, len(client_id), local_comm, return_comm)
  end subroutine

  subroutine xios_finalize()
    call c_finalize()
  end subroutine

  subroutine xios_init_server()
    call c_init_server()
  end subroutine

  ! XIOS's server waits for this call to end its own definitions in OASIS. Sluice's has none.
  subroutine xios_oasis_enddef()
  end subroutine

  subroutine xios_context_initialize(context_id, comm)
    character(*), intent(in) :: context_id
    integer, intent(in) :: comm
    call c_context_initialize(context_id, len(context_id), comm)
  end subroutine

  logical function xios_context_is_initialized(context_id)
    character(*), intent(in) :: context_id
    xios_context_is_initialized = c_context_is_initialized(context_id, len(context_id))
  end function

  subroutine xios_close_context_definition()
    call c_close_context_definition()
  end subroutine

  subroutine xios_context_finalize()
    call c_context_finalize()
  end subroutine

  subroutine set_current_by_handle(context)
    type(xios_context), intent(in) :: context
    call c_set_current_context(context%element)
  end subroutine

  subroutine set_current_by_id(idt)
    character(*), intent(in) :: idt
    call c_set_current_context(element_named("context", .false., idt))
  end subroutine

  subroutine xios_get_current_context(context)
    type(xios_context), intent(out) :: context
    context%element = c_current_context()
  end subroutine

  subroutine xios_solve_inheritance()
    call c_solve_inheritance()
  end subroutine

  logical(c_bool) function is_set(flag)
    logical, intent(in), optional :: flag
    is_set = .false.
    if (present(flag)) is_set = logical(flag, c_bool)
  end function

  logical function is_active_by_handle(field_hdl, at_current_timestep_arg)
    type(xios_field), intent(in) :: field_hdl
    logical, intent(in), optional :: at_current_timestep_arg
    is_active_by_handle = c_is_active(field_hdl%element, " ", 1, is_set(at_current_timestep_arg))
  end function

  logical function is_active_by_id(field_id, at_current_timestep_arg)
    character(*), intent(in) :: field_id
    logical, intent(in), optional :: at_current_timestep_arg
    is_active_by_id = c_is_active(c_null_ptr, field_id, len(field_id), is_set(at_current_timestep_arg))
  end function

  ! The getters leave the value as it is if there is no such variable.
  logical function get_double(varid, value)
    character(*), intent(in) :: varid
    real(c_double), intent(inout) :: value
    real(c_double) :: number
    get_double = c_get_number(varid, len(varid), iachar("r"), number)
    if (get_double) value = number
  end function

  logical function get_float(varid, value)
    character(*), intent(in) :: varid
    real(c_float), intent(inout) :: value
    real(c_double) :: number
    get_float = c_get_number(varid, len(varid), iachar("r"), number)
    if (get_float) value = real(number, c_float)
  end function

  logical function get_integer(varid, value)
    character(*), intent(in) :: varid
    integer, intent(inout) :: value
    real(c_double) :: number
    get_integer = c_get_number(varid, len(varid), iachar("i"), number)
    if (get_integer) value = nint(number)
  end function

  logical function get_logical(varid, value)
    character(*), intent(in) :: varid
    logical, intent(inout) :: value
    real(c_double) :: number
    get_logical = c_get_number(varid, len(varid), iachar("l"), number)
    if (get_logical) value = number > 0
  end function

  logical function get_text(varid, value)
    character(*), intent(in) :: varid
    character(*), intent(inout) :: value
    get_text = c_get_text(varid, len(varid), value, len(value))
  end function

  logical function set_double(varid, value)
    character(*), intent(in) :: varid
    real(c_double), intent(in) :: value
    set_double = c_set_number(varid, len(varid), value)
  end function

  logical function set_float(varid, value)
    character(*), intent(in) :: varid
    real(c_float), intent(in) :: value
    set_float = set_double(varid, real(value, c_double))
  end function

  logical function set_integer(varid, value)
    character(*), intent(in) :: varid
    integer, intent(in) :: value
    set_integer = set_double(varid, real(value, c_double))
  end function

  logical function set_logical(varid, value)
    character(*), intent(in) :: varid
    logical, intent(in) :: value
    set_logical = set_text(varid, merge("true ", "false", value))
  end function

  logical function set_text(varid, value)
    character(*), intent(in) :: varid, value
    set_text = c_set_text(varid, len(varid), value, len(value))
  end function

end module
