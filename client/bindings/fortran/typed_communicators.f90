! The calls that take a communicator of mpi_f08. The build leaves them out if the MPI library lacks that module.
module sluice_typed_communicators
  use mpi_f08, only: MPI_Comm
  use sluice_basics, only: sluice_context
  use sluice_integers_int32, only: sluice_init, sluice_connect
  use sluice_integers_int64, only: sluice_init, sluice_connect
  implicit none
  private
  public :: sluice_init, sluice_connect

  interface sluice_init
    module procedure init_typed
  end interface
  interface sluice_connect
    module procedure connect_typed
  end interface

contains

  subroutine init_typed(comm, stat, errmsg)
    type(MPI_Comm), intent(out) :: comm
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call sluice_init(comm%MPI_VAL, stat, errmsg)
  end subroutine

  subroutine connect_typed(comm, name, context, hints, stat, errmsg)
    type(MPI_Comm), intent(in) :: comm
    character(*), intent(in) :: name
    type(sluice_context), intent(out) :: context
    character(*), intent(in), optional :: hints
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call sluice_connect(comm%MPI_VAL, name, context, hints, stat, errmsg)
  end subroutine
end module
