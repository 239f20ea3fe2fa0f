! The constants, the context, and what every call does: convert its arguments, and report its outcome.
module sluice_basics
  use, intrinsic :: iso_fortran_env, only: error_unit, int8, int64
  use sluice_c_calls
  implicit none

  integer, parameter :: SLUICE_NONE = -1, SLUICE_NEXT = -2, SLUICE_UNLIMITED = 0, SLUICE_FIELDS = 0
  integer, parameter :: SLUICE_BYTE = 1, SLUICE_CHAR = 2, SLUICE_SHORT = 3, SLUICE_INT = 4, SLUICE_FLOAT = 5, &
    SLUICE_DOUBLE = 6, SLUICE_UBYTE = 7, SLUICE_USHORT = 8, SLUICE_UINT = 9, SLUICE_INT64 = 10, SLUICE_UINT64 = 11
  integer, parameter :: SLUICE_OK = 0, SLUICE_EINVAL = 1, SLUICE_EBADID = 2, SLUICE_EORDER = 3, &
    SLUICE_ERANGE = 4, SLUICE_EMISMATCH = 5, SLUICE_EEXIST = 6, SLUICE_EIO = 7, SLUICE_ECONNECT = 8, &
    SLUICE_ETIMEOUT = 9, SLUICE_ELIMIT = 10, SLUICE_EABORTED = 11, SLUICE_ELOST = 12, SLUICE_ESTOPPED = 13, &
    SLUICE_EMPI = 14, SLUICE_ENOMEM = 15, SLUICE_EINTERNAL = 16, SLUICE_EABSENT = 17
  integer, parameter :: SLUICE_LOG_DEBUG = 0, SLUICE_LOG_INFO = 1, SLUICE_LOG_WARNING = 2, SLUICE_LOG_ERROR = 3

  ! An array as it lies in memory.
  type :: section
    integer(c_intptr_t) :: first = 0
    integer :: rank = 0
    integer(int64) :: extents(7) = 1, strides(7) = 0, element_bytes = 0
  end type

  ! A read into a section that is not contiguous. It goes to `packed` until its ticket is seen to be done.
  type :: packed_read
    integer(int64) :: ticket = 0
    type(section) :: destination
    integer(int8), pointer :: packed(:) => null()
  end type

  type :: context_state
    integer, allocatable :: variables(:), types(:)
    type(packed_read), allocatable :: reads(:)
  end type

  ! Copies of it stand for the same context.
  type :: sluice_context
    type(c_ptr) :: handle = c_null_ptr
    type(context_state), pointer :: state => null()
  end type

  type :: sluice_ticket
    integer(int64) :: number = 0
  end type

contains

  ! These three take the state itself: gfortran 12 does not resize an array that is reached through a pointer.
  subroutine note_variable(state, var, type)
    type(context_state), intent(inout) :: state
    integer, intent(in) :: var, type

    state%variables = [state%variables, var]
    state%types = [state%types, type]
  end subroutine

  subroutine note_read(state, read)
    type(context_state), intent(inout) :: state
    type(packed_read), intent(in) :: read

    state%reads = [state%reads, read]
  end subroutine

  subroutine forget_read(state, at)
    type(context_state), intent(inout) :: state
    integer, intent(in) :: at

    state%reads = [state%reads(:at - 1), state%reads(at + 1:)]
  end subroutine

  ! As with ALLOCATE: without `stat`, a failure stops the program.
  subroutine report(code, message, stat, errmsg)
    integer, intent(in) :: code
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(errmsg)) errmsg = message
    if (present(stat)) then
      stat = code
    else
      write (error_unit, '(2a)') 'sluice: ', message
      flush (error_unit)
      error stop 1
    end if
  end subroutine

  subroutine finish(code, stat, errmsg)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (code /= SLUICE_OK) then
      call report(code, from_c(c_last_error()), stat, errmsg)
    else if (present(stat)) then
      stat = SLUICE_OK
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

  ! The names in C's order.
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

  ! Records count from 1. Without one, or with it, the result is `usual`.
  logical function record_to_c(record, usual, converted, stat, errmsg)
    integer, intent(in), optional :: record
    integer, intent(in) :: usual
    integer(int64), intent(out) :: converted
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    converted = usual
    record_to_c = .true.
    if (.not. present(record)) return
    if (record >= 1) converted = record - 1
    record_to_c = record >= 1 .or. record == usual
    if (.not. record_to_c) call report(SLUICE_EINVAL, 'records count from 1', stat, errmsg)
  end function
end module
