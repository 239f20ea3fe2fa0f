! The implementation of the calls on arrays, for all types. Lengths are given fastest first.
module sluice_values
  use, intrinsic :: iso_fortran_env, only: real128
  use sluice_basics
  implicit none

  ! netCDF has no quadruple precision, but -fdefault-real-8 promotes every double precision value to it.
  integer, parameter :: quadruple_code = -1, quadruple = merge(real128, c_double, real128 > 0)

  ! This procedure is written in C++, in prefetch.cpp. Only a bind(C) procedure receives a component of an array of
  ! structures in place. For any other, gfortran makes a copy that is freed before the values arrive.
  interface
    subroutine sluice_prefetch(context, path, var, data, ticket, layout, record, dims, start, count, hints, &
        stat, errmsg) bind(C, name="sluice_bridge_prefetch")
      import
      type(sluice_context), intent(in) :: context
      character(*, c_char), intent(in) :: path, var
      type(*), intent(inout), asynchronous, target :: data(..)
      type(sluice_ticket), intent(out) :: ticket
      type(*), intent(in), optional :: layout(..), record(..), start(..), count(..)
      ! These are type(*), because gfortran 12 crashes on a caller that passes its own optional string to a
      ! character argument.
      type(*), intent(in), optional :: dims(..), hints(..)
      type(*), intent(inout), optional :: stat(..), errmsg(..)
    end subroutine
  end interface

contains

  ! If the values have quadruple precision, converts them into `doubles`, and makes `data` point to those.
  subroutine narrow(type, data, elements, doubles)
    integer, intent(inout) :: type
    type(c_ptr), intent(inout) :: data
    integer(int64), intent(in) :: elements
    real(c_double), allocatable, target, intent(out) :: doubles(:)
    real(quadruple), pointer :: given(:)

    if (type /= quadruple_code) return
    type = SLUICE_DOUBLE
    if (elements <= 0) return
    call c_f_pointer(data, given, [elements])
    doubles = real(given, c_double)
    data = c_loc(doubles)
  end subroutine

  ! `start` and `count` are empty if the caller has left them out.
  subroutine put_values(context, var, type, data, lengths, dims, start, count, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: var
    integer, value :: type
    type(c_ptr), value :: data
    integer(int64), intent(in) :: lengths(:), start(:), count(:)
    character(*), intent(in), optional :: dims
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), allocatable, target :: doubles(:)
    character(:, c_char), allocatable, target :: names
    type(c_ptr) :: part
    integer :: n

    n = 0
    part = c_null_ptr
    if (present(dims)) then
      n = count_names(dims)
      names = dims_to_c(dims)
      part = c_loc(names)
    end if
    if (size(start) /= n .or. size(count) /= n) then
      call refuse_put(context, var, 'start and count need an entry for each name in dims', stat, errmsg)
      return
    end if
    call narrow(type, data, product(lengths), doubles)
    call finish(c_put(context%handle, int_of(var), part, reversed(start) - 1, reversed(count), type, data, &
      size(lengths), reversed(lengths)), stat, errmsg)
  end subroutine

  subroutine get_values(context, var, type, data, lengths, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: var
    integer, value :: type
    type(c_ptr), intent(in) :: data
    integer(int64), intent(in) :: lengths(:)
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), allocatable, target :: doubles(:)
    real(quadruple), pointer :: given(:)
    type(c_ptr) :: first

    first = data
    call narrow(type, first, product(lengths), doubles)
    call finish(c_get(context%handle, int_of(var), type, first, size(lengths), reversed(lengths)), stat, errmsg)
    if (.not. allocated(doubles)) return
    call c_f_pointer(data, given, shape(doubles))
    given = doubles
  end subroutine

  subroutine refuse_put(context, var, cause, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: var
    character(*), intent(in) :: cause
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_refuse_put(context%handle, int_of(var), to_c(cause)), stat, errmsg)
  end subroutine

  subroutine put_attribute(context, owner, name, type, values, elements, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: owner
    character(*), intent(in) :: name
    integer, value :: type
    type(c_ptr), value :: values
    integer(int64), intent(in) :: elements
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), allocatable, target :: doubles(:)
    integer(int64), target :: kept

    call narrow(type, values, elements, doubles)
    kept = elements
    if (type == SLUICE_CHAR) kept = len_trim(from_c(values, elements))
    ! A null pointer would remove the attribute.
    call finish(c_put_att(context%handle, int_of(owner), to_c(name), type, kept, &
      merge(values, c_loc(kept), kept > 0)), stat, errmsg)
  end subroutine

  ! `rank` is the number of dimensions of the caller's pointer.
  subroutine reserve_buffer(context, var, type, lengths, rank, room, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: var
    integer, intent(in) :: type, rank
    integer(int64), intent(in) :: lengths(:)
    type(c_ptr), intent(out) :: room
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    room = c_null_ptr
    if (size(lengths) /= rank) then
      call refuse_put(context, var, 'shape needs an entry for each dimension of the pointer', stat, errmsg)
    else if (type == quadruple_code) then
      call refuse_put(context, var, 'no variable has quadruple precision; declare the pointer real(real64)', &
        stat, errmsg)
    else
      call finish(c_reserve(context%handle, int_of(var), type, rank, reversed(lengths), room), stat, errmsg)
    end if
  end subroutine
end module
