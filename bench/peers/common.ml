(* What the programs share. The 64-bit generator and checksums are kept in bytes, so that they are
   never boxed. *)

external get64 : bytes -> int -> int64 = "%caml_bytes_get64u"
external set64 : bytes -> int -> int64 -> unit = "%caml_bytes_set64u"

let words = Bytes.make 24 '\000'
let checksum, field_sum, generator = (0, 8, 16)

let[@inline] random_below limit =
  let state = Int64.(add (mul (get64 words generator) 6364136223846793005L) 1L) in
  set64 words generator state;
  (Int64.(to_int (shift_right_logical state 32)) * limit) lsr 32

let[@inline] mix sum value =
  Int64.(add (mul (logxor sum (shift_right_logical sum 31)) 0x9E3779B97F4A7C15L) value)

let[@inline] note value = set64 words checksum (mix (get64 words checksum) (Int64.of_int value))

type box = { number : int }
