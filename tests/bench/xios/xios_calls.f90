! The benchmark's output in XIOS's calls. No file wants field 0.
module output
  use xios
  implicit none
  private
  public :: start_output, begin_step, send, end_output

contains

  subroutine start_output(nx, ny, levels, variables)
    integer, intent(in) :: nx, ny, levels, variables
    integer :: comm
    call xios_initialize('bench', return_comm=comm)
    call xios_context_initialize('bench', comm)
    call xios_set_domain_attr('d', type='rectilinear', ni_glo=nx, nj_glo=ny, ibegin=0, jbegin=0, ni=nx, nj=ny, data_dim=2)
    call xios_set_axis_attr('lev', n_glo=levels)
    call xios_close_context_definition()
  end subroutine

  subroutine begin_step(step)
    integer, intent(in) :: step
    call xios_update_calendar(step)
  end subroutine

  subroutine send(field, values)
    integer, intent(in) :: field
    double precision, intent(in) :: values(:, :, :)
    call xios_send_field('v'//achar(iachar('0') + field), values)
  end subroutine

  subroutine end_output()
    call xios_context_finalize()
    call xios_finalize()
  end subroutine
end module
