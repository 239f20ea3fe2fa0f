! XIOS's dates and durations, with their arithmetic. A date is one of the current context's calendar.
module sluice_xios_dates
  use sluice_xios_c_calls
  implicit none
  private
  public :: xios_date, xios_duration
  public :: operator(+), operator(-), operator(*), operator(==), operator(/=)
  public :: operator(<), operator(<=), operator(>), operator(>=), assignment(=)
  public :: xios_date_convert_to_seconds, xios_date_convert_to_string, xios_date_convert_from_string
  public :: xios_duration_convert_to_string, xios_duration_convert_from_string
  public :: xios_date_get_second_of_year, xios_date_get_day_of_year, xios_date_get_fraction_of_year
  public :: xios_date_get_second_of_day, xios_date_get_fraction_of_day
  public :: xios_get_year_length_in_seconds, xios_get_day_length_in_seconds

  type(xios_duration), parameter, public :: xios_year = xios_duration(year=1), xios_month = xios_duration(month=1), &
    xios_day = xios_duration(day=1), xios_hour = xios_duration(hour=1), xios_minute = xios_duration(minute=1), &
    xios_second = xios_duration(second=1), xios_timestep = xios_duration(timestep=1)

  interface operator(+)
    module procedure add_durations, add_to_date
  end interface

  interface operator(-)
    module procedure negate, subtract_durations, subtract_from_date, subtract_dates
  end interface

  interface operator(*)
    module procedure double_times, float_times, integer_times, times_double, times_float, times_integer
  end interface

  interface operator(==)
    module procedure are_equal_durations, are_equal_dates
  end interface

  interface operator(/=)
    module procedure are_unequal_durations, are_unequal_dates
  end interface

  interface operator(<)
    module procedure is_before
  end interface

  interface operator(<=)
    module procedure is_not_after
  end interface

  interface operator(>)
    module procedure is_after
  end interface

  interface operator(>=)
    module procedure is_not_before
  end interface

  interface assignment(=)
    module procedure assign_time_since_origin
  end interface

contains

  pure function parts_of(span) result(parts)
    type(xios_duration), intent(in) :: span
    real(c_double) :: parts(7)
    parts = transfer(span, parts)
  end function

  pure function numbers_of(date) result(numbers)
    type(xios_date), intent(in) :: date
    integer(c_int) :: numbers(6)
    numbers = transfer(date, numbers)
  end function

  pure type(xios_duration) function add_durations(one, other)
    type(xios_duration), intent(in) :: one, other
    add_durations = transfer(parts_of(one) + parts_of(other), one)
  end function

  pure type(xios_duration) function subtract_durations(one, other)
    type(xios_duration), intent(in) :: one, other
    subtract_durations = transfer(parts_of(one) - parts_of(other), one)
  end function

  pure type(xios_duration) function negate(span)
    type(xios_duration), intent(in) :: span
    negate = xios_duration() - span
  end function

  pure type(xios_duration) function double_times(factor, span)
    real(c_double), intent(in) :: factor
    type(xios_duration), intent(in) :: span
    double_times = transfer(factor * parts_of(span), span)
  end function

  pure type(xios_duration) function float_times(factor, span)
    real(c_float), intent(in) :: factor
    type(xios_duration), intent(in) :: span
    float_times = real(factor, c_double) * span
  end function

  pure type(xios_duration) function integer_times(factor, span)
    integer, intent(in) :: factor
    type(xios_duration), intent(in) :: span
    integer_times = real(factor, c_double) * span
  end function

  pure type(xios_duration) function times_double(span, factor)
    type(xios_duration), intent(in) :: span
    real(c_double), intent(in) :: factor
    times_double = factor * span
  end function

  pure type(xios_duration) function times_float(span, factor)
    type(xios_duration), intent(in) :: span
    real(c_float), intent(in) :: factor
    times_float = factor * span
  end function

  pure type(xios_duration) function times_integer(span, factor)
    type(xios_duration), intent(in) :: span
    integer, intent(in) :: factor
    times_integer = factor * span
  end function

  pure logical function are_equal_durations(one, other)
    type(xios_duration), intent(in) :: one, other
    are_equal_durations = all(parts_of(one) == parts_of(other))
  end function

  pure logical function are_unequal_durations(one, other)
    type(xios_duration), intent(in) :: one, other
    are_unequal_durations = .not. one == other
  end function

  type(xios_date) function add_to_date(date, span)
    type(xios_date), intent(in) :: date
    type(xios_duration), intent(in) :: span
    call c_add_to_date(date, span, add_to_date)
  end function

  type(xios_date) function subtract_from_date(date, span)
    type(xios_date), intent(in) :: date
    type(xios_duration), intent(in) :: span
    subtract_from_date = date + (-span)
  end function

  ! As in XIOS, each part is subtracted by itself.
  pure type(xios_duration) function subtract_dates(one, other)
    type(xios_date), intent(in) :: one, other
    subtract_dates = transfer([real(numbers_of(one) - numbers_of(other), c_double), 0.0_c_double], xios_day)
  end function

  subroutine assign_time_since_origin(date, span)
    type(xios_date), intent(out) :: date
    type(xios_duration), intent(in) :: span
    type(xios_date) :: origin
    call c_dates(origin=origin)
    call c_add_to_date(origin, span, date)
  end subroutine

  pure logical function are_equal_dates(one, other)
    type(xios_date), intent(in) :: one, other
    are_equal_dates = all(numbers_of(one) == numbers_of(other))
  end function

  pure logical function are_unequal_dates(one, other)
    type(xios_date), intent(in) :: one, other
    are_unequal_dates = .not. one == other
  end function

  pure logical function is_before(one, other)
    type(xios_date), intent(in) :: one, other
    integer(c_int) :: differences(6)
    differences = numbers_of(one) - numbers_of(other)
    is_before = differences(max(1, findloc(differences /= 0, .true., dim=1))) < 0
  end function

  pure logical function is_after(one, other)
    type(xios_date), intent(in) :: one, other
    is_after = other < one
  end function

  pure logical function is_not_before(one, other)
    type(xios_date), intent(in) :: one, other
    is_not_before = .not. one < other
  end function

  pure logical function is_not_after(one, other)
    type(xios_date), intent(in) :: one, other
    is_not_after = .not. other < one
  end function

  integer(c_int64_t) function xios_date_convert_to_seconds(date)
    type(xios_date), intent(in) :: date
    xios_date_convert_to_seconds = c_seconds_since_origin(date)
  end function

  subroutine xios_date_convert_to_string(date, str)
    type(xios_date), intent(in) :: date
    character(*), intent(out) :: str
    call c_format_date(date, str, len(str))
  end subroutine

  type(xios_date) function xios_date_convert_from_string(str)
    character(*), intent(in) :: str
    call c_parse_date(str, len(str), xios_date_convert_from_string)
  end function

  subroutine xios_duration_convert_to_string(dur, str)
    type(xios_duration), intent(in) :: dur
    character(*), intent(out) :: str
    call c_format_duration(dur, str, len(str))
  end subroutine

  type(xios_duration) function xios_duration_convert_from_string(str)
    character(*), intent(in) :: str
    call c_parse_duration(str, len(str), xios_duration_convert_from_string)
  end function

  integer function xios_date_get_second_of_year(date)
    type(xios_date), intent(in) :: date
    xios_date_get_second_of_year = int(c_seconds_since_origin(date) - c_seconds_since_origin(xios_date(date%year, 1, 1, 0, 0, 0)))
  end function

  integer function xios_get_year_length_in_seconds(year)
    integer, intent(in) :: year
    xios_get_year_length_in_seconds = int(c_seconds_since_origin(xios_date(year + 1, 1, 1, 0, 0, 0)) &
                                          - c_seconds_since_origin(xios_date(year, 1, 1, 0, 0, 0)))
  end function

  integer function xios_get_day_length_in_seconds()
    xios_get_day_length_in_seconds = c_day_length()
  end function

  real(c_double) function xios_date_get_day_of_year(date)
    type(xios_date), intent(in) :: date
    xios_date_get_day_of_year = real(xios_date_get_second_of_year(date), c_double) / c_day_length()
  end function

  real(c_double) function xios_date_get_fraction_of_year(date)
    type(xios_date), intent(in) :: date
    xios_date_get_fraction_of_year = real(xios_date_get_second_of_year(date), c_double) / xios_get_year_length_in_seconds(date%year)
  end function

  integer function xios_date_get_second_of_day(date)
    type(xios_date), intent(in) :: date
    xios_date_get_second_of_day = 3600 * date%hour + 60 * date%minute + date%second
  end function

  real(c_double) function xios_date_get_fraction_of_day(date)
    type(xios_date), intent(in) :: date
    xios_date_get_fraction_of_day = real(xios_date_get_second_of_day(date), c_double) / c_day_length()
  end function

end module
