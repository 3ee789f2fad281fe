; An exception in flight keeps a reference in a slot that it has registered, while the clean-ups
; that it passes collect. It is thrown from inside a blocking call.
;
; RUN: stillpoint build %s -lstdc++ -o %t && env SP_STRESS=1 %t | FileCheck %s
; CHECK: caught 42, kept 7

@format = private constant [22 x i8] c"caught %ld, kept %ld\0A\00"
@_ZTIl = external constant ptr
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()
declare ptr @sp_add_roots(ptr, i64)
declare void @sp_handle_free(ptr)
declare ptr @sp_blocking(ptr, ptr)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)
declare i32 @printf(ptr, ...)

; An exception is { reference, handle }.
define internal void @destroy(ptr %exception) {
  %at = getelementptr ptr, ptr %exception, i64 1
  %handle = load ptr, ptr %at
  call void @sp_handle_free(ptr %handle)
  ret void
}

define internal ptr @throw(ptr %exception) {
  call void @__cxa_throw(ptr %exception, ptr @_ZTIl, ptr @destroy)
  unreachable
}

define internal void @raise() gc "stillpoint" personality ptr @__gxx_personality_v0 {
  %payload = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  store i64 42, ptr addrspace(1) %payload
  %exception = call ptr @__cxa_allocate_exception(i64 16)
  store ptr addrspace(1) %payload, ptr %exception
  %handle = call ptr @sp_add_roots(ptr %exception, i64 1)
  %at = getelementptr ptr, ptr %exception, i64 1
  store ptr %handle, ptr %at
  invoke ptr @sp_blocking(ptr @throw, ptr %exception) to label %returned unwind label %clean_up
returned:
  ret void
clean_up:
  %flight = landingpad { ptr, i32 } cleanup
  call void @sp_collect()
  call void @sp_collect()
  resume { ptr, i32 } %flight
}

define i32 @main() gc "stillpoint" personality ptr @__gxx_personality_v0 {
  %kept = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  store i64 7, ptr addrspace(1) %kept
  invoke void @raise() to label %returned unwind label %catch
returned:
  ret i32 1
catch:
  %flight = landingpad { ptr, i32 } catch ptr null
  %header = extractvalue { ptr, i32 } %flight, 0
  %exception = call ptr @__cxa_begin_catch(ptr %header)
  %payload = load ptr addrspace(1), ptr %exception
  call void @__cxa_end_catch()
  call void @sp_collect()
  %caught = load i64, ptr addrspace(1) %payload
  %own = load i64, ptr addrspace(1) %kept
  call i32 (ptr, ...) @printf(ptr @format, i64 %caught, i64 %own)
  ret i32 0
}
