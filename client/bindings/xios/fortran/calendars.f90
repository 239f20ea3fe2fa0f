! XIOS's calls on the current context's calendar.
module sluice_xios_calendars
  use sluice_xios_c_calls
  use sluice_xios_attributes, only: set_calendar, get_calendar
  implicit none
  private
  public :: xios_define_calendar, xios_get_calendar_type, xios_update_calendar, xios_get_current_date
  public :: xios_set_timestep, xios_set_start_date, xios_set_time_origin
  public :: xios_get_timestep, xios_get_start_date, xios_get_time_origin

contains

  type(c_ptr) function calendar()
    calendar = element_named("calendar", .false., " ")
  end function

  subroutine xios_define_calendar(type, timestep, start_date, time_origin, day_length, month_lengths, year_length, &
                                  leap_year_month, leap_year_drift, leap_year_drift_offset)
    character(*), intent(in) :: type
    type(xios_duration), intent(in), optional :: timestep
    type(xios_date), intent(in), optional :: start_date, time_origin
    integer, intent(in), optional :: day_length, month_lengths(:), year_length, leap_year_month
    real(c_double), intent(in), optional :: leap_year_drift, leap_year_drift_offset
    call set_calendar(calendar(), type, timestep, start_date, time_origin, day_length, month_lengths, year_length, &
                      leap_year_month, leap_year_drift, leap_year_drift_offset)
    call c_check_calendar()
  end subroutine

  subroutine xios_get_calendar_type(calendar_type)
    character(*), intent(out) :: calendar_type
    call get_calendar(calendar(), type=calendar_type)
  end subroutine

  subroutine xios_set_timestep(timestep)
    type(xios_duration), intent(in) :: timestep
    call set_calendar(calendar(), timestep=timestep)
  end subroutine

  subroutine xios_set_start_date(start_date)
    type(xios_date), intent(in) :: start_date
    call set_calendar(calendar(), start_date=start_date)
  end subroutine

  subroutine xios_set_time_origin(time_origin)
    type(xios_date), intent(in) :: time_origin
    call set_calendar(calendar(), time_origin=time_origin)
  end subroutine

  subroutine xios_get_timestep(timestep)
    type(xios_duration), intent(out) :: timestep
    call get_calendar(calendar(), timestep=timestep)
  end subroutine

  subroutine xios_get_start_date(start_date)
    type(xios_date), intent(out) :: start_date
    call c_dates(start=start_date)
  end subroutine

  subroutine xios_get_time_origin(time_origin)
    type(xios_date), intent(out) :: time_origin
    call c_dates(origin=time_origin)
  end subroutine

  subroutine xios_get_current_date(current_date)
    type(xios_date), intent(out) :: current_date
    call c_dates(current=current_date)
  end subroutine

  subroutine xios_update_calendar(step)
    integer, intent(in) :: step
    call c_update_calendar(step)
  end subroutine

end module
