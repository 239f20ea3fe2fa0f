! The implementation of the calls on layouts, for all integer kinds.
module sluice_layouts
  use sluice_basics
  implicit none

contains

  subroutine define_blocks(context, dims, shape, start, count, halo, layout, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: dims
    integer(int64), intent(in) :: shape(:), start(:, :), count(:, :), halo(:)
    class(*), intent(inout) :: layout
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: made
    integer :: n

    n = count_names(dims)
    if (any([size(shape), size(start, 1), size(count, 1), size(halo)] /= n) .or. size(start) /= size(count)) then
      call refuse_layout(context, 'shape, start, count and halo need an entry for each name in dims', stat, errmsg)
      return
    end if
    call finish(c_layout_blocks(context%handle, dims_to_c(dims), reversed(shape), size(start, 2, int64), &
      start(n:1:-1, :) - 1, count(n:1:-1, :), reversed(halo), made), stat, errmsg)
    call set_integer(layout, made)
  end subroutine

  ! `indices` count from 0.
  subroutine define_indices(context, dims, shape, indices, layout, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: dims
    integer(int64), intent(in) :: shape(:), indices(:)
    class(*), intent(inout) :: layout
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: made

    if (size(shape) /= count_names(dims)) then
      call refuse_layout(context, 'shape needs an entry for each name in dims', stat, errmsg)
      return
    end if
    call finish(c_layout_indices(context%handle, dims_to_c(dims), reversed(shape), size(indices, kind=int64), &
      indices, made), stat, errmsg)
    call set_integer(layout, made)
  end subroutine

  subroutine define_view(context, layout, order, low, high, view, stat, errmsg)
    type(sluice_context), intent(in) :: context
    class(*), intent(in) :: layout
    character(*), intent(in) :: order
    integer(int64), intent(in) :: low(:), high(:)
    class(*), intent(inout) :: view
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: made

    if (any([size(low), size(high)] /= count_names(order))) then
      call report(SLUICE_EINVAL, 'pad_low and pad_high need an entry for each name in order', stat, errmsg)
      return
    end if
    call finish(c_layout_view(context%handle, int_of(layout), dims_to_c(order), reversed(low), reversed(high), &
      made), stat, errmsg)
    call set_integer(view, made)
  end subroutine

  ! Reports a bad argument. Defining a layout is collective, so this makes the other ranks fail too.
  subroutine refuse_layout(context, message, stat, errmsg)
    type(sluice_context), intent(in) :: context
    character(*), intent(in) :: message
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_refuse_layout(context%handle, to_c(message)), message, stat, errmsg)
  end subroutine
end module
