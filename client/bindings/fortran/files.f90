! The calls that read a file's header.
module sluice_files
  use, intrinsic :: iso_fortran_env
  use sluice_basics
  implicit none
  private
  public :: sluice_dim_info, sluice_att_info, sluice_var_info, sluice_file_info
  public :: sluice_inq_file, sluice_inq_dim, sluice_inq_var, sluice_inq_att, sluice_free_info

  type :: sluice_dim_info
    character(:), allocatable :: name
    integer(int64) :: length = 0
    logical :: unlimited = .false.
  end type

  ! Text is in `text`. Numbers are in `reals` and, if their type is an integer one, in `integers` too.
  type :: sluice_att_info
    character(:), allocatable :: name, text
    integer :: type = 0
    real(real64), allocatable :: reals(:)
    integer(int64), allocatable :: integers(:)
  end type

  type :: sluice_var_info
    character(:), allocatable :: name
    integer :: type = 0
    type(sluice_dim_info), allocatable :: dims(:)
    type(sluice_att_info), allocatable :: atts(:)
  end type

  type :: sluice_file_info
    type(sluice_dim_info), allocatable :: dims(:)
    type(sluice_var_info), allocatable :: vars(:)
    type(sluice_att_info), allocatable :: atts(:)
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, bind(C) :: c_list
    integer(c_int64_t) :: count
    type(c_ptr) :: first
  end type
  type, bind(C) :: c_dim
    type(c_ptr) :: name
    integer(c_int64_t) :: length
    integer(c_int) :: unlimited
  end type
  type, bind(C) :: c_att
    type(c_ptr) :: name
    integer(c_int) :: type
    type(c_list) :: values
  end type
  type, bind(C) :: c_var
    type(c_ptr) :: name
    integer(c_int) :: type
    type(c_list) :: dims, atts
  end type
  type, bind(C) :: c_file
    type(c_list) :: dims, vars, atts
  end type

contains

  impure elemental subroutine convert_dim(from, to)
    type(c_dim), intent(in) :: from
    type(sluice_dim_info), intent(out) :: to

    to%name = from_c(from%name)
    to%length = from%length
    to%unlimited = from%unlimited /= 0
  end subroutine

  impure elemental subroutine convert_att(from, to)
    type(c_att), intent(in) :: from
    type(sluice_att_info), intent(out) :: to
    integer(int64), parameter :: widths(11) = [1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8]
    character(:), allocatable :: raw
    integer(int64) :: n

    to%name = from_c(from%name)
    to%type = from%type
    to%text = ''
    allocate (to%reals(0), to%integers(0))
    n = from%values%count
    if (n == 0) return
    raw = from_c(from%values%first, n*widths(to%type))
    select case (to%type)
    case (SLUICE_CHAR); to%text = from_c(from%values%first)
    case (SLUICE_FLOAT); to%reals = transfer(raw, 0.0_real32, n)
    case (SLUICE_DOUBLE); to%reals = transfer(raw, 0.0_real64, n)
    case (SLUICE_BYTE, SLUICE_UBYTE); to%integers = transfer(raw, 0_int8, n)
    case (SLUICE_SHORT, SLUICE_USHORT); to%integers = transfer(raw, 0_int16, n)
    case (SLUICE_INT, SLUICE_UINT); to%integers = transfer(raw, 0_int32, n)
    case default; to%integers = transfer(raw, 0_int64, n)
    end select
    if (to%type >= SLUICE_UBYTE .and. to%type <= SLUICE_UINT) &
      to%integers = modulo(to%integers, 256_int64**widths(to%type))
    if (size(to%integers) > 0) to%reals = real(to%integers, real64)
  end subroutine

  subroutine convert_lists(dims, atts, is_reversed, to_dims, to_atts)
    type(c_list), intent(in) :: dims, atts
    logical, intent(in) :: is_reversed
    type(sluice_dim_info), allocatable, intent(out) :: to_dims(:)
    type(sluice_att_info), allocatable, intent(out) :: to_atts(:)
    type(c_dim), pointer :: own_dims(:)
    type(c_att), pointer :: own_atts(:)

    allocate (to_dims(dims%count), to_atts(atts%count))
    if (dims%count > 0) then
      call c_f_pointer(dims%first, own_dims, [dims%count])
      if (is_reversed) own_dims => own_dims(dims%count:1:-1)
      call convert_dim(own_dims, to_dims)
    end if
    if (atts%count > 0) then
      call c_f_pointer(atts%first, own_atts, [atts%count])
      call convert_att(own_atts, to_atts)
    end if
  end subroutine

  impure elemental subroutine convert_var(from, to)
    type(c_var), intent(in) :: from
    type(sluice_var_info), intent(out) :: to

    to%name = from_c(from%name)
    to%type = from%type
    call convert_lists(from%dims, from%atts, .true., to%dims, to%atts)
  end subroutine

  subroutine sluice_inq_file(context, path, info, hints, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: path
    type(sluice_file_info), intent(out) :: info
    character(*), intent(in), optional :: hints
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_file), pointer :: file
    type(c_var), pointer :: vars(:)
    integer(c_int) :: code

    code = c_inq_file(context%handle, to_c(path), to_c(hints), info%handle)
    call finish(code, stat, errmsg)
    if (code /= SLUICE_OK) return
    call c_f_pointer(info%handle, file)
    call convert_lists(file%dims, file%atts, .false., info%dims, info%atts)
    allocate (info%vars(file%vars%count))
    if (file%vars%count == 0) return
    call c_f_pointer(file%vars%first, vars, [file%vars%count])
    call convert_var(vars, info%vars)
  end subroutine

  subroutine sluice_inq_dim(info, name, dim, stat, errmsg)
    type(sluice_file_info), intent(in) :: info
    character(*), intent(in) :: name
    type(sluice_dim_info), intent(out) :: dim
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_dim), pointer :: own
    type(c_ptr) :: found
    integer(c_int) :: code

    code = c_inq_dim(info%handle, to_c(name), found)
    call finish(code, stat, errmsg)
    if (code /= SLUICE_OK) return
    call c_f_pointer(found, own)
    call convert_dim(own, dim)
  end subroutine

  subroutine sluice_inq_var(info, name, var, stat, errmsg)
    type(sluice_file_info), intent(in) :: info
    character(*), intent(in) :: name
    type(sluice_var_info), intent(out) :: var
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_var), pointer :: own
    type(c_ptr) :: found
    integer(c_int) :: code

    code = c_inq_var(info%handle, to_c(name), found)
    call finish(code, stat, errmsg)
    if (code /= SLUICE_OK) return
    call c_f_pointer(found, own)
    call convert_var(own, var)
  end subroutine

  ! Without `var`, it finds a global attribute.
  subroutine sluice_inq_att(info, name, att, var, stat, errmsg)
    type(sluice_file_info), intent(in) :: info
    character(*), intent(in) :: name
    type(sluice_att_info), intent(out) :: att
    character(*), intent(in), optional :: var
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_att), pointer :: own
    type(c_ptr) :: found, owner
    character(:, c_char), allocatable, target :: owner_name
    integer(c_int) :: code

    owner_name = to_c(var)
    owner = c_null_ptr
    if (present(var)) owner = c_loc(owner_name)
    code = c_inq_att(info%handle, owner, to_c(name), found)
    call finish(code, stat, errmsg)
    if (code /= SLUICE_OK) return
    call c_f_pointer(found, own)
    call convert_att(own, att)
  end subroutine

  subroutine sluice_free_info(info, stat, errmsg)
    type(sluice_file_info), intent(inout) :: info
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_free_info(info%handle), stat, errmsg)
    info%handle = c_null_ptr
  end subroutine
end module
