! The C library's calls. Those that take MPI's handles go through bridge.cpp, and those that may end a read
! through prefetch.cpp.
module sluice_c_calls
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    type(c_ptr) function c_last_error() bind(C, name="sluice_last_error")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(C, name="strlen")
      import
      type(c_ptr), value :: text
    end function

    integer(c_int) function c_init(comm) bind(C, name="sluice_bridge_init")
      import
      integer(c_int), intent(out) :: comm
    end function
    integer(c_int) function c_finalize() bind(C, name="sluice_finalize")
      import
    end function
    integer(c_int) function c_serve(configuration) bind(C, name="sluice_serve")
      import
      character(kind=c_char), intent(in) :: configuration(*)
    end function
    integer(c_int) function c_connect(comm, name, hints, context) bind(C, name="sluice_bridge_connect")
      import
      character(kind=c_char), intent(in) :: name(*), hints(*)
      integer(c_int), value :: comm
      type(c_ptr), intent(out) :: context
    end function
    integer(c_int) function c_disconnect(context) bind(C, name="sluice_bridge_disconnect")
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function c_abort(context, reason) bind(C, name="sluice_abort")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: reason(*)
    end function
    integer(c_int) function c_query(context, json) bind(C, name="sluice_query")
      import
      type(c_ptr), value :: context
      type(c_ptr), intent(out) :: json
    end function
    integer(c_int) function c_log(context, level, text) bind(C, name="sluice_log")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: text(*)
      integer(c_int), value :: level
    end function
    integer(c_int) function c_free(context, id) bind(C, name="sluice_free")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: id
    end function
    integer(c_int) function c_layout_blocks(context, dims, shape, nblocks, starts, counts, halo, layout) &
      bind(C, name="sluice_layout_blocks")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: dims(*)
      integer(c_int64_t), value :: nblocks
      integer(c_int64_t), intent(in) :: shape(*), starts(*), counts(*), halo(*)
      integer(c_int), intent(out) :: layout
    end function
    integer(c_int) function c_layout_indices(context, dims, shape, n, indices, layout) &
      bind(C, name="sluice_layout_indices")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: dims(*)
      integer(c_int64_t), value :: n
      integer(c_int64_t), intent(in) :: shape(*), indices(*)
      integer(c_int), intent(out) :: layout
    end function
    integer(c_int) function c_layout_view(context, layout, order, pad_low, pad_high, view) &
      bind(C, name="sluice_layout_view")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: order(*)
      integer(c_int), value :: layout
      integer(c_int64_t), intent(in) :: pad_low(*), pad_high(*)
      integer(c_int), intent(out) :: view
    end function
    integer(c_int) function c_def_collection(context, name, hints, collection) &
      bind(C, name="sluice_bridge_def_collection")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: name(*), hints(*)
      integer(c_int), intent(out) :: collection
    end function
    integer(c_int) function c_def_dim(context, collection, name, length) bind(C, name="sluice_def_dim")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: collection
      integer(c_int64_t), value :: length
    end function
    integer(c_int) function c_def_var(context, collection, name, type, dims, layout, var) &
      bind(C, name="sluice_def_var")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: name(*), dims(*)
      integer(c_int), value :: collection, type, layout
      integer(c_int), intent(out) :: var
    end function
    integer(c_int) function c_set_var_hints(context, var, hints) bind(C, name="sluice_bridge_set_var_hints")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: hints(*)
      integer(c_int), value :: var
    end function
    integer(c_int) function c_put_att(context, owner, name, type, n, values) bind(C, name="sluice_put_att")
      import
      type(c_ptr), value :: context, values
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: owner, type
      integer(c_int64_t), value :: n
    end function
    integer(c_int) function c_begin(context, collection, path, record) bind(C, name="sluice_begin")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: collection
      integer(c_int64_t), value :: record
    end function
    integer(c_int) function c_put(context, var, dims, starts, counts, type, data, ndims, shape) &
      bind(C, name="sluice_binding_put")
      import
      type(c_ptr), value :: context, dims, data
      integer(c_int), value :: var, type, ndims
      integer(c_int64_t), intent(in) :: starts(*), counts(*), shape(*)
    end function
    integer(c_int) function c_get(context, var, type, data, ndims, shape) bind(C, name="sluice_binding_get")
      import
      type(c_ptr), value :: context, data
      integer(c_int), value :: var, type, ndims
      integer(c_int64_t), intent(in) :: shape(*)
    end function
    integer(c_int) function c_reserve(context, var, type, ndims, shape, data) bind(C, name="sluice_binding_reserve")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: var, type, ndims
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), intent(inout) :: data
    end function
    integer(c_int) function c_refuse_put(context, var, cause) bind(C, name="sluice_binding_refuse_put")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: var
      character(kind=c_char), intent(in) :: cause(*)
    end function
    integer(c_int) function c_refuse_layout(context, cause) bind(C, name="sluice_binding_refuse_layout")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: cause(*)
    end function
    integer(c_int) function c_fail_frame(context, collection, reason) bind(C, name="sluice_fail_frame")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: reason(*)
      integer(c_int), value :: collection
    end function
    integer(c_int) function c_commit(context, collection, ticket) bind(C, name="sluice_commit")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: collection
      integer(c_int64_t), intent(out) :: ticket
    end function
    integer(c_int) function c_close_file(context, collection, ticket) bind(C, name="sluice_close_file")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: collection
      integer(c_int64_t), intent(out) :: ticket
    end function
    integer(c_int) function c_wait(context, ticket) bind(C, name="sluice_bridge_wait")
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: ticket
    end function
    integer(c_int) function c_test(context, ticket, done) bind(C, name="sluice_bridge_test")
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: ticket
      integer(c_int), intent(out) :: done
    end function
    integer(c_int) function c_inq_file(context, path, hints, info) bind(C, name="sluice_bridge_inq_file")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: path(*), hints(*)
      type(c_ptr), intent(out) :: info
    end function
    integer(c_int) function c_inq_dim(info, name, dim) bind(C, name="sluice_inq_dim")
      import
      type(c_ptr), value :: info
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: dim
    end function
    integer(c_int) function c_inq_var(info, name, var) bind(C, name="sluice_inq_var")
      import
      type(c_ptr), value :: info
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: var
    end function
    integer(c_int) function c_inq_att(info, var, name, att) bind(C, name="sluice_inq_att")
      import
      type(c_ptr), value :: info, var
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: att
    end function
    integer(c_int) function c_free_info(info) bind(C, name="sluice_free_info")
      import
      type(c_ptr), value :: info
    end function
    integer(c_int) function c_set_clock(context, calendar, start) bind(C, name="sluice_set_clock")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: calendar(*), start(*)
    end function
    integer(c_int) function c_set_time(context, seconds) bind(C, name="sluice_set_time")
      import
      type(c_ptr), value :: context
      real(c_double), value :: seconds
    end function
    integer(c_int) function c_is_due(context, field, due) bind(C, name="sluice_is_due")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: field
      integer(c_int), intent(out) :: due
    end function
    integer(c_int) function c_checkpoint(context, path, ticket) bind(C, name="sluice_checkpoint")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), intent(out) :: ticket
    end function
    integer(c_int) function c_restore(context, path, seconds) bind(C, name="sluice_restore")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: path(*)
      real(c_double), intent(inout) :: seconds
    end function
    integer(c_int) function c_group_invite(context, name, members, group, formed) &
      bind(C, name="sluice_group_invite")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: name(*), members(*)
      integer(c_int), intent(out) :: group
      integer(c_int64_t), intent(out) :: formed
    end function
    integer(c_int) function c_group_join(context, name, accept, group, formed) &
      bind(C, name="sluice_group_join")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: accept
      integer(c_int), intent(out) :: group
      integer(c_int64_t), intent(out) :: formed
    end function
    integer(c_int) function c_group_members(context, group, members, size, index) &
      bind(C, name="sluice_group_members")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: group
      integer(c_int), intent(out) :: size, index
      type(c_ptr), intent(out) :: members
    end function
    integer(c_int) function c_group_fence(context, group, ticket) bind(C, name="sluice_group_fence")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: group
      integer(c_int64_t), intent(out) :: ticket
    end function
    integer(c_int) function c_group_leave(context, group) bind(C, name="sluice_group_leave")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: group
    end function
    integer(c_int) function c_group_dissolve(context, group) bind(C, name="sluice_group_dissolve")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: group
    end function
    integer(c_int) function c_add_handler(context, kind, handler, argument, id) &
      bind(C, name="sluice_add_handler")
      import
      type(c_ptr), value :: context, argument
      integer(c_int), value :: kind
      integer(c_int), intent(out) :: id
      type(c_funptr), value :: handler
    end function
    integer(c_int) function c_remove_handler(context, id) bind(C, name="sluice_remove_handler")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: id
    end function
    integer(c_int) function c_poll(context, seconds) bind(C, name="sluice_poll")
      import
      type(c_ptr), value :: context
      real(c_double), value :: seconds
    end function
    integer(c_int) function c_raise(context, name, audience, value, size) bind(C, name="sluice_raise")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: name(*), audience(*), value(*)
      integer(c_int64_t), value :: size
    end function
    integer(c_int) function c_publish(context, key, value, size) bind(C, name="sluice_publish")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: key(*), value(*)
      integer(c_int64_t), value :: size
    end function
    integer(c_int) function c_withdraw(context, key) bind(C, name="sluice_withdraw")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: key(*)
    end function
    integer(c_int) function c_lookup(context, key, hints, value, size) bind(C, name="sluice_bridge_lookup")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: key(*), hints(*)
      integer(c_int64_t), intent(out) :: size
      type(c_ptr), intent(out) :: value
    end function
  end interface
end module
