! Sluice for Fortran: hand a model's arrays to an I/O server. docs/fortran.md is the manual for this module.
!
! Dimensions are named fastest first, and indices and records count from 1. Every call ends in the optional
! arguments `stat` and `errmsg`. Without `stat`, a failure stops the program with its message.
module sluice
  use sluice_basics, only: sluice_context, sluice_ticket, SLUICE_NONE, SLUICE_NEXT, SLUICE_UNLIMITED, &
    SLUICE_FIELDS, SLUICE_BYTE, SLUICE_CHAR, SLUICE_SHORT, SLUICE_INT, SLUICE_FLOAT, SLUICE_DOUBLE, &
    SLUICE_UBYTE, SLUICE_USHORT, SLUICE_UINT, SLUICE_INT64, SLUICE_UINT64, SLUICE_OK, SLUICE_EINVAL, &
    SLUICE_EBADID, SLUICE_EORDER, SLUICE_ERANGE, SLUICE_EMISMATCH, SLUICE_EEXIST, SLUICE_EIO, &
    SLUICE_ECONNECT, SLUICE_ETIMEOUT, SLUICE_ELIMIT, SLUICE_EABORTED, SLUICE_ELOST, SLUICE_ESTOPPED, &
    SLUICE_EMPI, SLUICE_ENOMEM, SLUICE_EINTERNAL, SLUICE_EABSENT, SLUICE_LOG_DEBUG, SLUICE_LOG_INFO, &
    SLUICE_LOG_WARNING, SLUICE_LOG_ERROR
  use sluice_contexts, only: sluice_init, sluice_connect, sluice_finalize, sluice_serve, &
    sluice_disconnect, sluice_abort, sluice_query, sluice_log, sluice_free, sluice_set_clock, &
    sluice_set_time, sluice_is_due, sluice_checkpoint, sluice_restore
  use sluice_frames, only: sluice_def_collection, sluice_layout_view, sluice_def_var, &
    sluice_set_var_hints, sluice_del_att, sluice_begin, sluice_fail_frame, sluice_commit, &
    sluice_close_file, sluice_wait, sluice_test
  use sluice_groups, only: sluice_event, sluice_handler, sluice_group_invite, sluice_group_join, &
    sluice_group_members, sluice_group_fence, sluice_group_leave, sluice_group_dissolve, &
    sluice_add_handler, sluice_remove_handler, sluice_poll, sluice_raise, sluice_publish, &
    sluice_withdraw, sluice_lookup, SLUICE_EVENT_ANY, SLUICE_EVENT_INVITED, SLUICE_EVENT_FORMED, &
    SLUICE_EVENT_MEMBER_LEFT, SLUICE_EVENT_MEMBER_LOST, SLUICE_EVENT_DISSOLVED, &
    SLUICE_EVENT_WRITE_FAILED, SLUICE_EVENT_STOPPING, SLUICE_EVENT_RAISED
  use sluice_files
  use sluice_layouts_int32
  use sluice_layouts_int64
  use sluice_arrays_int8
  use sluice_arrays_int16
  use sluice_arrays_int32
  use sluice_arrays_int64
  use sluice_arrays_real32
  use sluice_arrays_real64
  use sluice_arrays_text
  implicit none
end module
