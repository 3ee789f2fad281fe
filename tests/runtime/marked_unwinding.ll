; A collection marks a deep stack. An exception is then caught and thrown again in each frame, so
; some of them pass a mark on the way to their handler.
;
; RUN: stillpoint build %s -lstdc++ -o %t && %t | FileCheck %s
; CHECK: 500500

@format = private constant [5 x i8] c"%ld\0A\00"
@total = internal global i64 0
@_ZTIl = external constant ptr
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)
declare i32 @printf(ptr, ...)

define internal void @throw() gc "stillpoint" {
  %exception = call ptr @__cxa_allocate_exception(i64 8)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIl, ptr null)
  unreachable
}

define internal void @descend(i64 %n) gc "stillpoint" personality ptr @__gxx_personality_v0 {
  %box = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  store i64 %n, ptr addrspace(1) %box
  %less = sub i64 %n, 1
  %bottom = icmp eq i64 %n, 0
  br i1 %bottom, label %mark, label %deeper
mark:
  call void @sp_collect()
  br label %throw
deeper:
  invoke void @descend(i64 %less) to label %throw unwind label %catch
catch:
  %flight = landingpad { ptr, i32 } catch ptr null
  %header = extractvalue { ptr, i32 } %flight, 0
  call ptr @__cxa_begin_catch(ptr %header)
  call void @__cxa_end_catch()
  %own = load i64, ptr addrspace(1) %box
  %before = load i64, ptr @total
  %after = add i64 %before, %own
  store i64 %after, ptr @total
  %top = icmp eq i64 %n, 1000
  br i1 %top, label %done, label %throw
throw:
  call void @throw()
  unreachable
done:
  ret void
}

define i32 @main() gc "stillpoint" {
  call void @descend(i64 1000)
  %total = load i64, ptr @total
  call i32 (ptr, ...) @printf(ptr @format, i64 %total)
  ret i32 0
}
