declare ptr addrspace(1) @sp_alloc(i64, i64)

define ptr addrspace(1) @pair_of(i64 %first, i64 %second) gc "stillpoint" {
  %pair = call ptr addrspace(1) @sp_alloc(i64 0, i64 16)
  store i64 %first, ptr addrspace(1) %pair
  %other = call ptr addrspace(1) @sp_alloc(i64 0, i64 16)
  %field = getelementptr i64, ptr addrspace(1) %pair, i64 1
  store i64 %second, ptr addrspace(1) %field
  ret ptr addrspace(1) %pair
}
