; An argument on the stack has its alignment, whatever a dynamic alloca has left of the stack's.
; RUN: %everywhere %s

define i64 @misalignment(ptr byval([64 x i8]) align 64 %copy) noinline gc "stillpoint" {
  store volatile ptr %copy, ptr @seen
  %address = load volatile i64, ptr @seen
  %low = and i64 %address, 63
  ret i64 %low
}

@seen = global ptr null
@source = global [64 x i8] zeroinitializer, align 64
@size = global i64 16

define i32 @main() gc "stillpoint" {
  %size = load volatile i64, ptr @size
  %room = alloca i8, i64 %size
  store volatile ptr %room, ptr @seen
  %low = call i64 @misalignment(ptr byval([64 x i8]) align 64 @source)
  %status = trunc i64 %low to i32
  ret i32 %status
}
