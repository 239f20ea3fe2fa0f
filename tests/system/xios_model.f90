! A model that uses only XIOS's calls. It runs the commands in the file that its argument names, or in
! script.txt, and each rank writes what it learns to a file of its own.
!
! Its first line is "model ID world" or, to pass a communicator, "model ID own". The answers' names start with ID.
! A field's value is 10000 * step + 100 * level + cell. Levels and cells count from 0.
program xios_model
  use, intrinsic :: ieee_arithmetic
  use mpi
  use xios
  implicit none
  integer, parameter :: dp = kind(1d0)
  real(dp), parameter :: degree = acos(-1d0) / 180

  type :: decomposition
    character(64) :: id = "-"
    integer :: ni_glo = 1, nj_glo = 1, ni = 1, nj = 1
    logical :: is_tiled = .false.
    integer, allocatable :: cells(:)  ! For each element of a level, its cell, or -1.
  end type

  type :: sent_field
    character(64) :: id, domain, pattern
    integer :: levels, every
  end type

  type(decomposition), allocatable :: domains(:)
  type(sent_field), allocatable :: fields(:)
  character(256) :: line, script, command, id, word, style
  integer :: comm, rank, ranks, error, input, output, step, first, last, i, j

  script = "script.txt"
  if (command_argument_count() > 0) call get_command_argument(1, script)
  call mpi_init(error)
  open (newunit=input, file=script, status="old")
  read (input, *) command, id, style
  if (style == "own") then
    call xios_initialize(id, local_comm=mpi_comm_world, return_comm=comm)
  else
    call xios_initialize(id, return_comm=comm)
  end if
  call mpi_comm_rank(comm, rank, error)
  call mpi_comm_size(comm, ranks, error)
  write (word, '(a, ".", i0)') trim(id), rank
  open (newunit=output, file=word)
  domains = [decomposition(cells=[0])]
  allocate (fields(0))
  step = 0

  do
    read (input, '(a)', iostat=error) line
    if (error /= 0) exit
    read (line, *) command
    select case (command)
    case ("context")
      read (line, *) command, id
      call xios_context_initialize(id, comm)
    case ("switch")
      read (line, *) command, id
      call xios_set_current_context(id)
    case ("domain")
      read (line, *) command, id, word, i, j, style
      if (word == "rectilinear" .or. word == "curvilinear") then
        call define_structured(id, word, i, j)
      else
        call define_unstructured(id, word, i, j)
      end if
    case ("axis")
      read (line, *) command, id, i, style
      call define_axis(id, i)
    case ("mask")
      read (line, *) command, id, word, last
      call mask_grid(id, domain_named(word), last)
    case ("calendar")
      read (line, *) command, word
      call xios_define_calendar(word)
    case ("timestep")
      read (line, *) command, i
      call xios_set_timestep(i * xios_second)
    case ("add")
      read (line, *) command, word, id, style
      call add_field(word, id, style)
    case ("grid")
      read (line, *) command, id, word, style
      call add_grid(id, word, style)
    case ("close")
      call xios_close_context_definition()
    case ("field")
      read (line, *) command, id, word, i, style, j
      fields = [fields, sent_field(id, word, style, i, j)]
    case ("forget")
      fields = fields(:0)
    case ("run")
      read (line, *) command, first, last
      do i = first, last
        step = i
        if (step /= 0) call xios_update_calendar(step)
        do j = 1, size(fields)
          if (mod(step, fields(j)%every) == 0) call send(fields(j), domain_named(fields(j)%domain))
        end do
      end do
    case ("receive")
      read (line, *) command, id, word, last
      call receive(id, domain_named(word), last)
    case ("local")
      read (line, *) command, id
      call adopt_domain(id)
    case ("active")
      read (line, *) command, id
      write (output, '(a, 1x, i0, 2(1x, l1))') trim(id), step, xios_field_is_active(id), xios_field_is_active(id, .true.)
    case ("rename")
      read (line, *) command, id, word
      call xios_set_field_attr(id, name=word)
    case ("rename_file")
      read (line, *) command, id, word
      call xios_set_file_attr(id, name=word)
    case ("solve")
      call xios_solve_inheritance()
    case ("leave")
      call mpi_finalize(error)
      stop
    case ("end")
      call xios_context_finalize()
    case ("kill")
      call sleep_and_die()
    case default
      error stop "unknown command"
    end select
    flush (output)
  end do
  call xios_finalize()
  call mpi_finalize(error)

contains

  logical function has(flag)
    character(*), intent(in) :: flag
    has = index(style, flag) > 0
  end function

  type(decomposition) function domain_named(name)
    character(*), intent(in) :: name
    domain_named = domains(findloc(domains%id, name, dim=1, back=.true.))
  end function

  elemental real(dp) function longitude(i, count)
    integer, intent(in) :: i, count
    longitude = 360d0 * (i + 0.5d0) / count
  end function

  elemental real(dp) function latitude(j, count)
    integer, intent(in) :: j, count
    latitude = 180d0 * (j + 0.5d0) / count - 90
  end function

  subroutine set_bounds(name, cells, nx, ny)
    character(*), intent(in) :: name
    integer, intent(in) :: cells(:), nx, ny
    integer :: n
    real(dp) :: lon(4, size(cells)), lat(4, size(cells))
    do n = 1, size(cells)
      lon(:, n) = 360d0 * (mod(cells(n), nx) + [0, 1, 1, 0]) / nx
      lat(:, n) = 180d0 * (cells(n) / nx + [0, 0, 1, 1]) / ny - 90
    end do
    call xios_set_domain_attr(name, nvertex=4, bounds_lon_1d=lon, bounds_lat_1d=lat)
  end subroutine

  ! The ranks divide the rows. The words in `style` choose what else the domain has.
  subroutine define_structured(name, kind, nx, ny)
    character(*), intent(in) :: name, kind
    integer, intent(in) :: nx, ny
    integer :: i0, j0, ni, nj, i, j, halo
    integer, allocatable :: cells(:), in_memory(:), kept(:)

    i0 = merge(rank * nx / ranks, 0, has("columns"))
    ni = merge((rank + 1) * nx / ranks - i0, nx, has("columns"))
    j0 = merge(0, rank * ny / ranks, has("columns"))
    nj = merge(ny, (rank + 1) * ny / ranks - j0, has("columns"))
    if (has("overlap")) nj = min(nj + 1, ny - j0)
    if (has("hole") .and. rank == ranks - 1) nj = nj - 1
    cells = [((j * nx + i, i=i0, i0 + ni - 1), j=j0, j0 + nj - 1)]
    call xios_set_domain_attr(name, type=kind, ni_glo=nx, nj_glo=ny, ibegin=i0, ni=ni, jbegin=j0, nj=nj)
    if (has("bare")) then
      continue
    else if (has("planes")) then
      call xios_set_domain_attr(name, lonvalue_2d=reshape(longitude(mod(cells, nx), nx), [ni, nj]), &
                                latvalue_2d=reshape(latitude(cells / nx, ny), [ni, nj]))
    else if (kind == "rectilinear") then
      call xios_set_domain_attr(name, lonvalue_1d=longitude([(i, i=i0, i0 + ni - 1)], nx), &
                                latvalue_1d=latitude([(j, j=j0, j0 + nj - 1)], ny))
    else
      call xios_set_domain_attr(name, lonvalue_1d=longitude(mod(cells, nx), nx), latvalue_1d=latitude(cells / nx, ny))
    end if
    if (has("bounds")) call set_bounds(name, cells, nx, ny)
    if (has("area")) call xios_set_domain_attr(name, area=reshape(1d0 + cells, [ni, nj]))
    if (has("mask")) call xios_set_domain_attr(name, mask_1d=mod(cells, 5) /= 1)

    halo = merge(1, 0, has("halo"))
    in_memory = [((merge(j * nx + i, -1, i >= i0 .and. i < i0 + ni .and. j >= j0 .and. j < j0 + nj), &
                   i=i0 - halo, i0 + ni - 1 + halo), j=j0 - halo, j0 + nj - 1 + halo)]
    if (has("land")) then
      kept = pack([(i, i=0, size(cells) - 1)], mod(cells, 3) /= 0)
      in_memory = cells(kept + 1)
      call xios_set_domain_attr(name, data_dim=1, data_ibegin=0, data_ni=size(kept), data_i_index=kept)
    else
      call xios_set_domain_attr(name, data_dim=2, data_ibegin=-halo, data_ni=ni + 2 * halo, data_jbegin=-halo, &
                                data_nj=nj + 2 * halo)
    end if
    if (has("tiles")) then
      call xios_set_domain_attr(name, ntiles=2, tile_ibegin=[0, 1], tile_ni=[1, ni - 1], tile_jbegin=[0, 0], &
                                tile_nj=[nj, nj], tile_data_ibegin=[-halo, -halo], tile_data_jbegin=[-halo, -halo], &
                                tile_data_ni=[1, ni - 1] + 2 * halo, tile_data_nj=[nj, nj] + 2 * halo)
    end if
    domains = [domains, decomposition(name, nx, ny, ni + 2 * halo, nj + 2 * halo, has("tiles"), in_memory)]
  end subroutine

  ! The cells are those of a regular grid, in one list. With "scattered", the ranks take them in turn.
  subroutine define_unstructured(name, kind, nx, ny)
    character(*), intent(in) :: name, kind
    integer, intent(in) :: nx, ny
    integer :: n
    integer, allocatable :: cells(:)

    if (has("scattered")) then
      cells = [(n, n=nx * ny - 1 - rank, 0, -ranks)]
      call xios_set_domain_attr(name, i_index=cells)
    else
      cells = [(n, n=rank * nx * ny / ranks, (rank + 1) * nx * ny / ranks - 1)]
      call xios_set_domain_attr(name, ibegin=rank * nx * ny / ranks)
    end if
    call xios_set_domain_attr(name, type=kind, ni_glo=nx * ny, ni=size(cells), data_dim=1)
    if (.not. has("bare")) &
      call xios_set_domain_attr(name, lonvalue_1d=longitude(mod(cells, nx), nx), latvalue_1d=latitude(cells / nx, ny))
    if (has("bounds")) call set_bounds(name, cells, nx, ny)
    if (has("nodes") .or. has("edges") .or. has("faces")) call set_mesh(name, cells, nx, ny)
    if (has("area")) call xios_set_domain_attr(name, area=reshape(1d0 + cells, [size(cells), 1]))
    if (has("mask")) call xios_set_domain_attr(name, mask_1d=mod(cells, 5) /= 1)
    domains = [domains, decomposition(name, nx, ny, size(cells), 1, .false., cells)]
  end subroutine

  ! A part of a mesh of 2 by 2 squares, which has 9 nodes, 12 edges and 4 faces.
  subroutine set_mesh(name, cells, nx, ny)
    character(*), intent(in) :: name
    integer, intent(in) :: cells(:), nx, ny
    integer, parameter :: edges(2, 0:11) = reshape([0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 0, 3, 1, 4, 2, 5, 3, 6, 4, 7, 5, 8], [2, 12])
    integer, parameter :: faces(4, 0:3) = reshape([0, 1, 4, 3, 1, 2, 5, 4, 3, 4, 7, 6, 4, 5, 8, 7], [4, 4])
    integer, allocatable :: nodes(:, :)

    if (nx * ny == 9) nodes = reshape(cells, [1, size(cells)])
    if (nx * ny == 12) nodes = edges(:, cells)
    if (nx * ny == 4) nodes = faces(:, cells)
    associate (lon => 10d0 + 10 * mod(nodes, 3), lat => 5d0 + 10 * (nodes / 3))
      call xios_set_domain_attr(name, nvertex=size(nodes, 1), bounds_lon_1d=lon, bounds_lat_1d=lat, &
                                lonvalue_1d=sum(lon, 1) / size(nodes, 1), latvalue_1d=sum(lat, 1) / size(nodes, 1))
    end associate
  end subroutine

  ! With "divided", each rank has a part of the axis, and fields can take it in the place of a domain.
  subroutine define_axis(name, length)
    character(*), intent(in) :: name
    integer, intent(in) :: length
    integer :: n, begin, count
    begin = merge(rank * length / ranks, 0, has("divided"))
    count = merge((rank + 1) * length / ranks - begin, length, has("divided"))
    call xios_set_axis_attr(name, n_glo=length, begin=begin, n=count, value=[(10d0 * (n + 1), n=begin, begin + count - 1)])
    if (has("mask")) call xios_set_axis_attr(name, mask=[(n /= 1, n=begin, begin + count - 1)])
    domains = [domains, decomposition(name, length, 1, count, 1, .false., [(n, n=begin, begin + count - 1)])]
  end subroutine

  subroutine add_field(group_name, name, grid)
    character(*), intent(in) :: group_name, name, grid
    type(xios_fieldgroup) :: root, group
    type(xios_field) :: field
    call xios_get_handle("field_definition", root)
    if (.not. xios_is_valid_fieldgroup(group_name)) call xios_add_child(root, group, group_name)
    call xios_get_handle(group_name, group)
    call xios_add_child(group, field, name)
    call xios_set_attr(field, grid_ref=grid, operation="instant")
  end subroutine

  ! The axis may be "-".
  subroutine add_grid(name, domain_name, axis_name)
    character(*), intent(in) :: name, domain_name, axis_name
    type(xios_gridgroup) :: root
    type(xios_grid) :: grid
    type(xios_domain) :: domain
    type(xios_axis) :: axis
    call xios_get_handle("grid_definition", root)
    call xios_add_child(root, grid, name)
    call xios_add_child(grid, domain)
    call xios_set_attr(domain, domain_ref=domain_name)
    if (axis_name == "-") return
    call xios_add_child(grid, axis)
    call xios_set_attr(axis, axis_ref=axis_name)
  end subroutine

  ! Learns how the library has divided a domain.
  subroutine adopt_domain(name)
    character(*), intent(in) :: name
    integer :: nx, ny, i0, j0, ni, nj, i, j
    call xios_get_domain_attr(name, ni_glo=nx, nj_glo=ny, ibegin=i0, jbegin=j0, ni=ni, nj=nj)
    write (output, '(a, *(1x, i0))') trim(name), nx, ny, i0, j0, ni, nj
    domains = [domains, decomposition(name, nx, ny, ni, nj, .false., [((j * nx + i, i=i0, i0 + ni - 1), j=j0, j0 + nj - 1)])]
  end subroutine

  ! Masks the cells whose number is less than their level's.
  subroutine mask_grid(name, domain, levels)
    character(*), intent(in) :: name
    type(decomposition), intent(in) :: domain
    integer, intent(in) :: levels
    integer :: k
    call xios_set_grid_attr(name, mask_3d=reshape([(domain%cells >= k, k=0, levels - 1)], [domain%ni, domain%nj, levels]))
  end subroutine

  elemental real(dp) function value_of(pattern, cell, level, nx, ny)
    character(*), intent(in) :: pattern
    integer, intent(in) :: cell, level, nx, ny
    value_of = 10000 * step + 100 * level + cell
    select case (pattern)
    case ("marked")
      if (mod(cell + level + step, 4) == 0) value_of = -99
    case ("nan")
      if (mod(cell + level + step, 4) == 0) value_of = ieee_value(1d0, ieee_quiet_nan)
    case ("unit")
      value_of = merge(1, 0, level == step - 1)
    case ("smooth")
      value_of = 2 + cos(latitude(cell / nx, ny) * degree) * cos(longitude(mod(cell, nx), nx) * degree)
    end select
    if (cell < 0) value_of = -1d30
  end function

  subroutine send(field, domain)
    type(sent_field), intent(in) :: field
    type(decomposition), intent(in) :: domain
    real(dp) :: values(size(domain%cells), field%levels)
    real(dp), allocatable :: box(:, :, :)
    integer :: k, halo

    do k = 1, field%levels
      values(:, k) = value_of(field%pattern, domain%cells, k - 1, domain%ni_glo, domain%nj_glo)
    end do
    if (field%pattern == "first_only" .and. rank > 0) return
    if (domain%is_tiled .and. (field%pattern /= "odd_tiles" .or. mod(step, 2) == 1)) then
      box = reshape(values, [domain%ni, domain%nj, field%levels])
      halo = merge(1, 0, domain%cells(1) < 0)
      call xios_send_field(field%id, box(2:, :, :), 1)
      call xios_send_field(field%id, box(:1 + 2 * halo, :, :), 0)
    else if (field%pattern == "halves") then
      call xios_send_field(field%id, values(1, :field%levels / 2), 0)
      call xios_send_field(field%id, values(1, field%levels / 2 + 1:), 1)
    else if (field%pattern == "transposed") then
      call xios_send_field(field%id, reshape(values, [domain%nj, domain%ni]))
    else if (field%pattern == "single") then
      call xios_send_field(field%id, real([values]))
    else if (field%pattern == "columns") then
      call xios_send_field(field%id, transpose(values))
    else
      call xios_send_field(field%id, [values])
    end if
  end subroutine

  subroutine receive(name, domain, levels)
    character(*), intent(in) :: name
    type(decomposition), intent(in) :: domain
    integer, intent(in) :: levels
    real(dp) :: values(size(domain%cells) * levels)
    values = -7
    call xios_recv_field(name, values)
    write (output, '(a, 1x, i0, *(1x, g0.10))') trim(name), step, values
  end subroutine

  subroutine sleep_and_die()
    use, intrinsic :: iso_c_binding
    interface
      integer(c_int) function c_sleep(seconds) bind(c, name="sleep")
        import
        integer(c_int), value :: seconds
      end function
      integer(c_int) function c_raise(signal) bind(c, name="raise")
        import
        integer(c_int), value :: signal
      end function
    end interface
    error = c_sleep(1)
    error = c_raise(9)
  end subroutine

end program
