! The constants, the context type, and the helpers with which every call converts its arguments and reports its
! outcome.
module sluice_basics
  use, intrinsic :: iso_fortran_env, only: error_unit, int32, int64
  use sluice_c_calls
  implicit none

  integer, parameter :: SLUICE_NONE = -1, SLUICE_NEXT = -2, SLUICE_UNLIMITED = 0, SLUICE_FIELDS = 0
  integer, parameter :: SLUICE_BYTE = 1, SLUICE_CHAR = 2, SLUICE_SHORT = 3, SLUICE_INT = 4, SLUICE_FLOAT = 5, &
    SLUICE_DOUBLE = 6, SLUICE_UBYTE = 7, SLUICE_USHORT = 8, SLUICE_UINT = 9, SLUICE_INT64 = 10, SLUICE_UINT64 = 11, &
    SLUICE_STRING = 12
  integer, parameter :: SLUICE_OK = 0, SLUICE_EINVAL = 1, SLUICE_EBADID = 2, SLUICE_EORDER = 3, &
    SLUICE_ERANGE = 4, SLUICE_EMISMATCH = 5, SLUICE_EEXIST = 6, SLUICE_EIO = 7, SLUICE_ECONNECT = 8, &
    SLUICE_ETIMEOUT = 9, SLUICE_ELIMIT = 10, SLUICE_EABORTED = 11, SLUICE_ELOST = 12, SLUICE_ESTOPPED = 13, &
    SLUICE_EMPI = 14, SLUICE_ENOMEM = 15, SLUICE_EINTERNAL = 16, SLUICE_EABSENT = 17
  integer, parameter :: SLUICE_LOG_DEBUG = 0, SLUICE_LOG_INFO = 1, SLUICE_LOG_WARNING = 2, SLUICE_LOG_ERROR = 3

  ! A handle for a context. Copies of it refer to the same context.
  type, bind(C) :: sluice_context
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(C) :: sluice_ticket
    integer(c_int64_t) :: number = 0
  end type

contains

  ! A model built with -fdefault-integer-8 mixes its own 8-byte integers with 4-byte ones from MPI and from this
  ! module. No set of generic procedures covers that for optional arguments. So scalar integers and logicals are
  ! class(*), and the following procedures read and set them. Arguments that are set have intent(inout).
  integer(int64) function long_of(argument, default)
    class(*), intent(in), optional :: argument
    integer, intent(in), optional :: default

    long_of = 0
    if (present(default)) long_of = default
    if (.not. present(argument)) return
    select type (argument)
    type is (integer(int32)); long_of = argument
    type is (integer(int64)); long_of = argument
    class default; call refuse_argument('an integer')
    end select
  end function

  ! A value that does not fit is clamped, so that it is not a valid id or code.
  integer(c_int) function int_of(argument, default)
    class(*), intent(in), optional :: argument
    integer, intent(in), optional :: default
    integer(int64), parameter :: most = huge(0_c_int)

    int_of = int(max(-most, min(long_of(argument, default), most)), c_int)
  end function

  subroutine set_integer(argument, value)
    class(*), intent(inout), optional :: argument
    integer(c_int), intent(in) :: value

    if (.not. present(argument)) return
    select type (argument)
    type is (integer(int32)); argument = value
    type is (integer(int64)); argument = value
    class default; call refuse_argument('an integer')
    end select
  end subroutine

  ! A logical has the same kind number as the integer of the same size.
  logical function logical_of(argument)
    class(*), intent(in) :: argument

    logical_of = .false.
    select type (argument)
    type is (logical(int32)); logical_of = argument
    type is (logical(int64)); logical_of = logical(argument)
    class default; call refuse_argument('a logical')
    end select
  end function

  subroutine set_logical(argument, value)
    class(*), intent(inout) :: argument
    logical, intent(in) :: value

    select type (argument)
    type is (logical(int32)); argument = value
    type is (logical(int64)); argument = value
    class default; call refuse_argument('a logical')
    end select
  end subroutine

  subroutine refuse_argument(wanted)
    character(*), intent(in) :: wanted

    call stop_program('an argument that must be '//wanted//' of 4 or 8 bytes has another type')
  end subroutine

  subroutine stop_program(message)
    character(*), intent(in) :: message

    write (error_unit, '(2a)') 'sluice: ', message
    flush (error_unit)
    error stop 1
  end subroutine

  ! These two give `values` as 64-bit integers. If it is absent, they give `length` copies of `default`. They are
  ! not functions, because gfortran reads through an absent array when it passes one to such a function.
  pure subroutine widen_int32(values, length, default, wide)
    integer(int32), intent(in), optional :: values(:)
    integer, intent(in) :: length, default
    integer(int64), allocatable, intent(out) :: wide(:)

    allocate (wide(length), source=int(default, int64))
    if (present(values)) wide = values
  end subroutine

  pure subroutine widen_int64(values, length, default, wide)
    integer(int64), intent(in), optional :: values(:)
    integer, intent(in) :: length, default
    integer(int64), allocatable, intent(out) :: wide(:)

    allocate (wide(length), source=int(default, int64))
    if (present(values)) wide = values
  end subroutine

  ! Reports a failure as ALLOCATE does: without `stat`, it stops the program.
  subroutine report(code, message, stat, errmsg)
    integer, intent(in) :: code
    character(*), intent(in) :: message
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(errmsg)) errmsg = message
    if (.not. present(stat)) call stop_program(message)
    call set_integer(stat, code)
  end subroutine

  ! Reports the outcome of a C call.
  subroutine finish(code, stat, errmsg)
    integer(c_int), intent(in) :: code
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (code /= SLUICE_OK) then
      call report(code, from_c(c_last_error()), stat, errmsg)
    else
      call set_integer(stat, code)
    end if
  end subroutine

  function from_c(address, length) result(text)
    type(c_ptr), intent(in) :: address
    integer(int64), intent(in), optional :: length
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    integer(int64) :: count

    count = 0
    if (c_associated(address) .and. present(length)) count = length
    if (c_associated(address) .and. .not. present(length)) count = c_strlen(address)
    allocate (character(count) :: text)
    if (count == 0) return
    call c_f_pointer(address, letters, [count])
    text = transfer(letters, text)
  end function

  function to_c(text)
    character(*), intent(in), optional :: text
    character(:, c_char), allocatable :: to_c

    to_c = c_null_char
    if (present(text)) to_c = trim(text)//c_null_char
  end function

  ! Returns the names in C's order, as a C string.
  function dims_to_c(dims) result(reversed)
    character(*), intent(in) :: dims
    character(:, c_char), allocatable :: reversed
    integer :: first, last

    reversed = ''
    last = len_trim(dims)
    do while (last > 0)
      first = index(dims(:last), ' ', back=.true.) + 1
      reversed = reversed//dims(first:last)//' '
      last = len_trim(dims(:first - 1))
    end do
    reversed = to_c(reversed)
  end function

  pure integer function count_names(dims)
    character(*), intent(in) :: dims
    character(len(dims) + 1) :: padded
    integer :: i

    padded = ' '//dims
    count_names = count([(padded(i:i) == ' ' .and. padded(i + 1:i + 1) /= ' ', i=1, len(dims))])
  end function

  pure function reversed(values)
    integer(int64), intent(in) :: values(:)
    integer(int64) :: reversed(size(values))

    reversed = values(size(values):1:-1)
  end function
end module
