! XIOS's module for test programs that pretend to compute.
module mod_wait
  use, intrinsic :: iso_fortran_env, only: int64
  implicit none
  private
  public :: init_wait, wait_us

contains

  ! XIOS times its waiting loop here. This one reads the clock, and needs no preparation.
  subroutine init_wait()
  end subroutine

  subroutine wait_us(microseconds)
    integer, intent(in) :: microseconds
    integer(int64) :: start, now, rate
    call system_clock(start, rate)
    now = start
    do while (now - start < microseconds * rate / 1000000)
      call system_clock(now)
    end do
  end subroutine

end module
