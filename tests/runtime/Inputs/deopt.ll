declare void @show_frames()

define i32 @main(i32 %count) gc "statepoint-example" {
  %wide = sext i32 %count to i64
  call void @show_frames() "statepoint-id"="42" ["deopt"(i64 %wide, i64 -7, i64 5000000000)]
  ret i32 0
}
