! The model of shallow_water.cpp, in Fortran. With the same YAML it writes the same files.
program shallow_water
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use mpi_f08
  use sluice
  implicit none

  integer, parameter :: n = 384, steps = 1080
  real(dp), parameter :: spacing_m = 5e3_dp, depth_m = 1000, gravity = 9.81_dp, coriolis = 1e-4_dp, step_s = 20
  type(MPI_Comm) :: model
  type(sluice_context) :: io
  integer :: rank, ranks, first_row, rows, step, height_id, u_id, v_id
  ! This rank's rows, with a halo of one cell all round.
  real(dp), allocatable, asynchronous :: height(:, :), u(:, :), v(:, :)

  call sluice_init(model)
  call MPI_Comm_rank(model, rank)
  call MPI_Comm_size(model, ranks)
  call raise_hump()

  call sluice_connect(model, 'shallow_water', io)
  call sluice_set_clock(io, 'standard', '2000-01-01 00:00:00')
  call sluice_put_att(io, SLUICE_FIELDS, 'title', 'Geostrophic adjustment in shallow water')
  call define_field('height', 'x y', 'sea_surface_height_above_mean_sea_level', 'm', height_id)
  call define_field('u', 'x_face y', 'barotropic_sea_water_x_velocity', 'm s-1', u_id)
  call define_field('v', 'x y_face', 'barotropic_sea_water_y_velocity', 'm s-1', v_id)
  call define_axis('x')
  call define_axis('y')
  call define_axis('x_face')
  call define_axis('y_face')

  do step = 0, steps
    if (step > 0) call advance()
    call sluice_set_time(io, step*step_s)
    call sluice_put(io, height_id, height)
    call sluice_put(io, u_id, u)
    call sluice_put(io, v_id, v)
  end do
  call sluice_disconnect(io)
  call sluice_finalize()

contains

  subroutine define_field(name, dims, standard_name, units, id)
    character(*), intent(in) :: name, dims, standard_name, units
    integer, intent(out) :: id
    integer :: layout

    call sluice_layout_blocks(io, dims, [n, n], [1, first_row], [n, rows], layout, halo=[1, 1])
    call sluice_def_var(io, SLUICE_FIELDS, name, SLUICE_FLOAT, dims//' time', id, layout)
    call sluice_put_att(io, id, 'standard_name', standard_name)
    call sluice_put_att(io, id, 'units', units)
  end subroutine

  subroutine define_axis(name)
    character(*), intent(in) :: name
    integer :: id, i

    call sluice_def_var(io, SLUICE_FIELDS, name, SLUICE_DOUBLE, name, id)
    call sluice_put_att(io, id, 'standard_name', 'projection_'//name(1:1)//'_coordinate')
    call sluice_put_att(io, id, 'axis', merge('X', 'Y', name(1:1) == 'x'))
    call sluice_put_att(io, id, 'units', 'm')
    call sluice_put(io, id, [((i + merge(0.5_dp, 0.0_dp, len(name) == 1))*spacing_m, i=0, n - 1)])
  end subroutine

  subroutine raise_hump()
    integer :: i, j

    first_row = n*rank/ranks + 1
    rows = n*(rank + 1)/ranks + 1 - first_row
    allocate (height(0:n + 1, 0:rows + 1), u(0:n + 1, 0:rows + 1), v(0:n + 1, 0:rows + 1), source=0.0_dp)
    do j = 1, rows
      !GCC$ NOVECTOR
      do i = 1, n  ! The vector forms of these functions round differently.
        height(i, j) = exp(-(hypot(first_row + j - 2 - 0.4_dp*n, i - 1 - 0.5_dp*n)/20)**2)
      end do
    end do
    call exchange(height)
  end subroutine

  subroutine advance()
    integer :: j

    do j = 1, rows
      u(1:n, j) = u(1:n, j) + step_s*(coriolis*((v(1:n, j) + v(1:n, j + 1) + v(:n - 1, j) + v(:n - 1, j + 1))/4) &
        - gravity*(height(1:n, j) - height(:n - 1, j))/spacing_m)
    end do
    call exchange(u)
    do j = 1, rows
      v(1:n, j) = v(1:n, j) + step_s*(-coriolis*((u(1:n, j) + u(2:, j) + u(1:n, j - 1) + u(2:, j - 1))/4) &
        - gravity*(height(1:n, j) - height(1:n, j - 1))/spacing_m)
    end do
    call exchange(v)
    do j = 1, rows
      height(1:n, j) = height(1:n, j) - step_s*depth_m*(u(2:, j) - u(1:n, j) + v(1:n, j + 1) - v(1:n, j))/spacing_m
    end do
    call exchange(height)
  end subroutine

  subroutine exchange(field)
    real(dp), intent(inout), asynchronous :: field(0:n + 1, 0:rows + 1)
    type(MPI_Request) :: requests(4)
    logical :: done
    integer :: south, north
    interface
      subroutine yield() bind(C, name='sched_yield')
      end subroutine
    end interface

    field(0, 1:rows) = field(n, 1:rows)
    field(n + 1, 1:rows) = field(1, 1:rows)
    south = modulo(rank - 1, ranks)
    north = modulo(rank + 1, ranks)
    call MPI_Irecv(field(:, 0), n + 2, MPI_DOUBLE_PRECISION, south, 0, model, requests(1))
    call MPI_Irecv(field(:, rows + 1), n + 2, MPI_DOUBLE_PRECISION, north, 1, model, requests(2))
    call MPI_Isend(field(:, rows), n + 2, MPI_DOUBLE_PRECISION, north, 0, model, requests(3))
    call MPI_Isend(field(:, 1), n + 2, MPI_DOUBLE_PRECISION, south, 1, model, requests(4))
    ! MPI_Waitall would spin, and a laptop has fewer cores than this demo has ranks.
    do
      call MPI_Testall(4, requests, done, MPI_STATUSES_IGNORE)
      if (done) exit
      call yield()
    end do
  end subroutine
end program
