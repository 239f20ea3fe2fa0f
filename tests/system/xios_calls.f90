! Calls of XIOS's that define things from Fortran, ask about them, and compute with dates. It stops at a wrong answer.
program xios_calls
  use xios
  use icontext, only: xios_get_current_context
  use ixml_tree, only: xios_add_axistogrid, xios_add_domaintogrid
  use mod_wait, only: init_wait
  implicit none
  integer, parameter :: dp = kind(1d0)
  integer :: comm, number, i
  real :: ratio
  real(dp) :: levels(2)
  logical :: flag, mask(2, 2)
  character(24) :: text, labels(2)
  type(xios_context) :: context
  type(xios_date) :: date
  type(xios_duration) :: span = xios_duration(0, 0, 0, 0, 0, 0)
  type(xios_domaingroup) :: domains
  type(xios_domain) :: domain
  type(xios_extract_domain) :: corner
  type(xios_axis) :: axis
  type(xios_gridgroup) :: grids
  type(xios_grid) :: grid
  type(xios_fieldgroup) :: fields
  type(xios_field) :: field, sent
  type(xios_filegroup) :: files
  type(xios_file) :: file

  call xios_initialize("calls", return_comm=comm)
  call init_wait()
  call xios_context_initialize("main", comm)
  call xios_get_current_context(context)
  call xios_set_current_context(context)

  if (.not. all([xios_getvar("n", number), xios_getvar("on", flag), xios_getvar("t", text)])) error stop "getvar"
  if (number /= 7 .or. .not. flag .or. text /= "two words") error stop "the variables' values"
  if (xios_getvar("absent", number) .or. number /= 7) error stop "an absent variable"
  if (.not. xios_setvar("n", 4)) error stop "setvar"
  if (.not. xios_getvar("n", ratio) .or. ratio /= 4) error stop "a variable that was set"

  call xios_define_calendar(type="Gregorian", time_origin=xios_date(1999, 1, 1, 0, 0, 0))
  call xios_set_start_date(xios_date(2000, 1, 30, 0, 0, 0))
  span%second = 2700
  call xios_set_timestep(span)
  call xios_get_start_date(date)
  if (date + xios_month /= xios_date(2000, 2, 29, 0, 0, 0)) error stop "a month"
  if (date + xios_duration(month=1, day=2) /= xios_date(2000, 3, 1, 0, 0, 0)) error stop "months come last"
  if (date - 2 * xios_timestep /= xios_date_convert_from_string("2000-01-29 22:30")) error stop "steps"
  if (xios_date(2000, 3, 1, 0, 0, 0) - date /= 2 * xios_month - xios_day * 29.0) error stop "a difference"
  if (.not. (date < date + xios_second .and. date <= date) .or. date > date) error stop "comparisons"
  if (xios_date_convert_to_seconds(date) /= 394 * 86400 .or. xios_date_get_day_of_year(date) /= 29) error stop "seconds"
  if (xios_get_year_length_in_seconds(1500) /= 365 * 86400) error stop "the calendar is proleptic"
  call xios_duration_convert_to_string(xios_duration_convert_from_string("-1mo2.5d") + xios_timestep, text)
  if (text /= "-1mo 2.5d 1ts") error stop "a duration's text"

  call xios_get_handle("domain_definition", domains)
  call xios_add_child(domains, domain, "whole")
  call xios_set_attr(domain, type="curvilinear", ni_glo=2, nj_glo=2, data_dim=2, mask_2d=reshape([.false., (.true., i=1, 3)], [2, 2]))
  call xios_get_domain_attr("whole", mask_2d=mask)
  if (mask(1, 1) .or. count(mask) /= 3) error stop "a mask"
  call xios_get_handle("grid_definition", grids)
  call xios_add_child(grids, grid, "corner")
  call xios_add_domaintogrid(grid, domain)
  call xios_set_attr(domain, domain_ref="whole")
  call xios_add_child(domain, corner, "corner")
  call xios_set_extract_domain_attr("corner", ibegin=1, jbegin=1, ni=1, nj=1)
  call xios_add_axistogrid(grid, axis, "z")
  call xios_set_axis_attr("z")
  call xios_set_axis_attr("z", n_glo=2, value=[5d0, 15d0], label=["grass", "tree "])
  call xios_get_attr(axis, value=levels, label=labels)
  if (any(levels /= [5, 15]) .or. labels(2) /= "tree") error stop "arrays"

  call xios_get_handle("field_definition", fields)
  call xios_set_attr(fields, operation="average", unit="m")
  call xios_add_child(fields, sent, "sent")
  call xios_set_attr(sent, domain_ref="whole", axis_ref="z")
  call xios_is_defined_field_attr("sent", unit=flag)
  if (flag .or. .not. xios_is_valid_field("sent  ") .or. xios_is_valid_fieldgroup("sent")) error stop "ids"
  call xios_solve_inheritance()
  call xios_get_field_attr("sent", unit=text)
  if (text /= "m") error stop "inheritance"
  call xios_get_handle("file_definition", files)
  call xios_add_child(files, file, "made")
  call xios_set_file_attr("made", output_freq=xios_timestep * 2d0)
  call xios_add_child(file, field, "corner")
  call xios_set_attr(field, field_ref="sent", grid_ref="corner", domain_ref="_reset_", axis_ref="_reset_", expr="this * $n")
  call xios_get_field_attr("corner", unit=text)
  if (text /= "m") error stop "the reference of a file's field"
  call xios_close_context_definition()

  do number = 1, 2
    call xios_update_calendar(number)
    call xios_send_field(sent, reshape([(real(i + 20 * (number - 1)), i=1, 8)], [2, 2, 2]))
  end do
  call xios_get_current_date(date)
  call xios_date_convert_to_string(date, text)
  if (text /= "2000-01-30 01:30:00") error stop "the current date"
  call xios_get_domain_attr("whole", ni=number)
  if (number /= 2) error stop "a size that was left out"
  call xios_context_finalize()
  call xios_finalize()
end program
