(* The allocating programs of bench/programs, at their standard sizes. The argument names one. *)

open Common

let deep_recursion length =
  let rec scramble salt = function
    | [] -> []
    | first :: rest ->
      let head = { number = ((first.number * 31) + salt) mod 1000003 } in
      head :: scramble salt rest in
  let rec without_multiples = function
    | [] -> []
    | first :: rest ->
      let rest = without_multiples rest in
      if first.number mod 3 = 0 then rest else first :: rest in
  let list = ref [] in
  for number = 0 to length - 1 do list := { number } :: !list done;
  for round = 0 to (length / 200) + 3 do
    list := scramble round !list;
    List.iter (fun item -> note item.number) (without_multiples !list)
  done

type vertex = { mutable edges : vertex list; mutable last_search : int }

let graph count =
  let vertices = Array.init count (fun _ -> { edges = []; last_search = 0 }) in
  let rewire vertex =
    vertex.edges <- [];
    for _ = 1 to 4 do vertex.edges <- vertices.(random_below count) :: vertex.edges done in
  let rec reach search reached = function
    | [] -> reached
    | next :: rest when next.last_search = search -> reach search reached rest
    | next :: rest -> next.last_search <- search; reach search (next :: reached) rest in
  let rec spread search total distance reached = function
    | next :: rest -> spread search (total + distance) distance (reach search reached next.edges) rest
    | [] -> if reached == [] then total else spread search total (distance + 1) [] reached in
  Array.iter rewire vertices;
  for search = 1 to 3 do
    let start = vertices.(random_below count) in
    start.last_search <- search;
    note (spread search 0 0 [] [ start ]);
    for _ = 1 to count / 4 do rewire vertices.(random_below count) done
  done

type chain = End | Entry of { mutable next : chain; mutable value : int * int; key : int }

let hash_table operations =
  let buckets = ref (Array.make 8 End) and count = ref 0 in
  let bucket_of key =
    Int64.(to_int (shift_right_logical (mix (of_int key) 0L) 32)) land (Array.length !buckets - 1) in
  let rec link = function
    | End -> ()
    | Entry entry as cell ->
      let next = entry.next and bucket = bucket_of entry.key in
      entry.next <- !buckets.(bucket);
      !buckets.(bucket) <- cell;
      link next in
  let rec find key = function Entry entry when entry.key <> key -> find key entry.next | c -> c in
  let rec erase key before = function
    | End -> ()
    | Entry entry as cell when entry.key <> key -> erase key cell entry.next
    | Entry entry -> (
      decr count;
      match before with
      | End -> !buckets.(bucket_of key) <- entry.next
      | Entry earlier -> earlier.next <- entry.next) in
  for i = 0 to operations - 1 do
    let key = random_below ((operations / 10) + 1) in
    let action = random_below 8 and first = !buckets.(bucket_of key) in
    if action = 5 then erase key End first
    else match find key first with
      | Entry entry when action < 5 -> entry.value <- (i, action)
      | Entry { value = left, right; _ } -> note (left + right)
      | End when action > 5 -> note 0
      | End ->
        incr count;
        let old = !buckets in
        if !count > Array.length old then (
          buckets := Array.make (2 * Array.length old) End;
          Array.iter link old);
        link (Entry { next = End; value = (i, action); key })
  done;
  note !count

type term =
  | Number of int
  | Variable of int
  | Add of term * term
  | Subtract of term * term
  | Less of term * term
  | If of term * term * term
  | Lambda of term
  | Apply of term * term

type value = Boxed of int | Closure of term * value list

let[@inline] unbox = function Boxed number -> number | Closure _ -> assert false

let rec look_up scope distance =
  match scope with
  | value :: outer -> if distance = 0 then value else look_up outer (distance - 1)
  | [] -> assert false

let rec evaluate code scope =
  match code with
  | Number number -> Boxed number
  | Variable distance -> look_up scope distance
  | Add (a, b) -> Boxed (unbox (evaluate a scope) + unbox (evaluate b scope))
  | Subtract (a, b) -> Boxed (unbox (evaluate a scope) - unbox (evaluate b scope))
  | Less (a, b) -> Boxed (Bool.to_int (unbox (evaluate a scope) < unbox (evaluate b scope)))
  | If (test, yes, no) -> evaluate (if unbox (evaluate test scope) <> 0 then yes else no) scope
  | Lambda body -> let rec closure = Closure (body, closure :: scope) in closure
  | Apply (callee, argument) -> (
    match evaluate callee scope with
    | Closure (body, inner) -> evaluate body (evaluate argument scope :: inner)
    | Boxed _ -> assert false)

let interpreter size =
  let call_self less = Apply (Variable 1, Subtract (Variable 0, Number less)) in
  let body = If (Less (Variable 0, Number 2), Variable 0, Add (call_self 1, call_self 2)) in
  note (unbox (evaluate (Apply (Lambda body, Number size)) []))

let large_arrays longest =
  let kept = Array.make 8 ([||], 0) and nothing = { number = 0 } in
  for round = 0 to 23 do
    let length = longest - (random_below longest / 2) and items = ref [||] in
    for i = 0 to length - 1 do
      if i = Array.length !items then (
        let larger = Array.make ((2 * i) + 4) nothing in
        Array.blit !items 0 larger 0 i;
        items := larger);
      !items.(i) <- { number = random_below 1000 }
    done;
    kept.(round mod 8) <- (!items, length);
    let items, length = kept.(random_below (round + 1) mod 8) in
    let sums = Array.make (length + 1) 0 in
    for i = 0 to length - 1 do sums.(i + 1) <- sums.(i) + items.(i).number done;
    note (sums.(length) + sums.(random_below length))
  done

let list_sort length =
  let rec merge reversed left right =
    match (left, right) with
    | (a : int) :: rest, b :: _ when a <= b -> merge (a :: reversed) rest right
    | _ :: _, b :: rest -> merge (b :: reversed) left rest
    | [], rest | rest, [] -> List.rev_append reversed rest in
  let rec skip count = function _ :: rest when count > 0 -> skip (count - 1) rest | l -> l in
  let rec sort list length =
    if length = 1 then [ List.hd list ]
    else
      let middle = skip (length / 2) list in
      let left = sort list (length / 2) in
      merge [] left (sort middle (length - (length / 2))) in
  let list = ref [] in
  for _ = 1 to length do list := random_below 1000000000 :: !list done;
  List.iter note (sort !list length)

type map = Empty | Node of map * int * int * map * int

let[@inline] height = function Empty -> 0 | Node (_, _, _, _, height) -> height

let node left key value right =
  let a = height left and b = height right in
  Node (left, key, value, right, 1 + if a > b then a else b)

let balance left key value right =
  match (left, right) with
  | Node (outer, k, v, inner, h), _ when h > height right + 1 -> (
    match inner with
    | Node (a, ik, iv, b, ih) when ih > height outer ->
      node (node outer k v a) ik iv (node b key value right)
    | _ -> node outer k v (node inner key value right))
  | _, Node (inner, k, v, outer, h) when h > height left + 1 -> (
    match inner with
    | Node (a, ik, iv, b, ih) when ih > height outer ->
      node (node left key value a) ik iv (node b k v outer)
    | _ -> node (node left key value inner) k v outer)
  | _ -> node left key value right

let rec put map key value =
  match map with
  | Empty -> node Empty key value Empty
  | Node (left, k, v, right, _) ->
    if key < k then balance (put left key value) k v right
    else if key > k then balance left k v (put right key value)
    else node left key value right

let rec get map key =
  match map with
  | Empty -> -1
  | Node (left, k, v, right, _) -> if key = k then v else get (if key < k then left else right) key

let persistent_map updates =
  let keys = (updates / 4) + 1 and versions = Array.make 16 Empty and map = ref Empty in
  for i = 0 to updates - 1 do
    map := put !map (random_below keys) i;
    if i mod 64 = 0 then versions.(random_below 16) <- !map;
    let old = versions.(random_below 16) in
    note (get old (random_below keys))
  done;
  note (height !map)

type message = { mutable later : message; payload : int array }

let queue length =
  let rec none = { later = none; payload = [||] } in
  let first = ref none and last = ref none in
  for serial = 0 to (8 * length) - 1 do
    let payload = Array.make (1 + random_below 12) 0 in
    for i = 0 to Array.length payload - 1 do payload.(i) <- serial + i done;
    let message = { later = none; payload } in
    if !last == none then first := message else !last.later <- message;
    last := message;
    if serial >= length then (
      let taken = !first in
      first := taken.later;
      taken.later <- none;
      note taken.payload.(Array.length taken.payload - 1))
  done

let strings lines =
  let from_number number =
    let rec digits rest = if rest < 10 then 1 else 1 + digits (rest / 10) in
    let text = Bytes.create (digits number) and rest = ref number in
    for i = Bytes.length text - 1 downto 0 do
      Bytes.set text i (Char.unsafe_chr (48 + (!rest mod 10)));
      rest := !rest / 10
    done;
    text in
  let join first second =
    let before = Bytes.length first and after = Bytes.length second in
    let text = Bytes.create (before + 1 + after) in
    Bytes.unsafe_blit first 0 text 0 before;
    Bytes.set text before ',';
    Bytes.unsafe_blit second 0 text (before + 1) after;
    text in
  let kept = Array.make 20000 Bytes.empty in
  for i = 0 to lines - 1 do
    let line = ref (from_number i) in
    for _ = 1 to random_below 24 do line := join !line (from_number (random_below 1000000)) done;
    kept.(i mod 20000) <- !line;
    let line = kept.(random_below (i + 1) mod 20000) and start = ref 0 in
    set64 words field_sum 0L;
    for stop = 0 to Bytes.length line do
      if stop = Bytes.length line || Bytes.get line stop = ',' then (
        let field = Bytes.sub line !start (stop - !start) and hash = ref 0 in
        for k = 0 to Bytes.length field - 1 do hash := (!hash * 31) + Bytes.get_uint8 field k done;
        set64 words field_sum (mix (get64 words field_sum) (Int64.of_int !hash));
        start := stop + 1)
    done;
    set64 words checksum (mix (get64 words checksum) (get64 words field_sum))
  done

type tree = Nothing | Tree of tree * tree

let trees depth =
  (* Without opaque_identity, every leaf would be one static object. *)
  let rec build depth =
    if depth = 0 then Tree (Sys.opaque_identity Nothing, Nothing)
    else Tree (build (depth - 1), build (depth - 1)) in
  let rec count = function
    | Tree ((Tree _ as left), right) -> 1 + count left + count right
    | _ -> 1 in
  let lasting = build depth in
  for half = 1 to depth / 2 do
    for _ = 1 to 8 lsl (depth - (2 * half)) do note (count (build (2 * half))) done
  done;
  note (count lasting)

let () =
  set64 words generator 1L;
  (match Sys.argv.(1) with
   | "deep_recursion" -> deep_recursion 50000
   | "graph" -> graph 700000
   | "hash_table" -> hash_table 6000000
   | "interpreter" -> interpreter 32
   | "large_arrays" -> large_arrays 1000000
   | "list_sort" -> list_sort 1000000
   | "persistent_map" -> persistent_map 700000
   | "queue" -> queue 1000000
   | "strings" -> strings 700000
   | "trees" -> trees 18
   | name -> Untuned.run name);
  Printf.printf "%016Lx\n" (get64 words checksum)
