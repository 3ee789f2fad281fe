(* The programs of bench/programs/untuned, at their standard sizes. *)

open Common

type term = Number of int | Variable | Sum of term * term | Product of term * term

let derivatives count =
  let rec random depth =
    let heads = random_below 2 <> 0 in
    if depth = 0 then if heads then Variable else Number (random_below 10)
    else
      let left = random (depth - 1) in
      let right = random (depth - 1) in
      if heads then Sum (left, right) else Product (left, right) in
  let rec derive = function
    | Number _ -> Number 0
    | Variable -> Number 1
    | Sum (a, b) -> Sum (derive a, derive b)
    | Product (a, b) -> Sum (Product (derive a, b), Product (a, derive b)) in
  let rec simplify = function
    | Sum (a, b) -> (
      match (simplify a, simplify b) with
      | Number a, Number b -> Number ((a + b) mod 1000003)
      | Number 0, other | other, Number 0 -> other
      | a, b -> Sum (a, b))
    | Product (a, b) -> (
      match (simplify a, simplify b) with
      | Number a, Number b -> Number (a * b mod 1000003)
      | Number 1, other | other, Number 1 -> other
      | Number 0, _ | _, Number 0 -> Number 0
      | a, b -> Product (a, b))
    | leaf -> leaf in
  let rec at x = function
    | Number value -> value
    | Variable -> x
    | Sum (a, b) -> (at x a + at x b) mod 1000003
    | Product (a, b) -> at x a * at x b mod 1000003 in
  let step term = simplify (derive term) in
  for i = 0 to count - 1 do note (at i (step (step (step (random 6))))) done

type value = Integer of int | Text of string | Items of bool * value list

let documents records =
  let random_text () =
    Text (String.init (3 + random_below 10) (fun _ -> Char.unsafe_chr (97 + random_below 26))) in
  let rec random depth =
    match if depth = 3 then 3 else random_below (if depth > 0 then 4 else 2) with
    | 0 -> Integer (random_below 100000)
    | 1 -> random_text ()
    | kind -> random_items (kind = 3) (depth - 1) (1 + random_below 6)
  and random_items is_object depth count =
    let list = ref [] in
    for _ = 1 to count do
      if is_object then list := random_text () :: !list;
      list := random depth :: !list
    done;
    Items (is_object, List.rev !list) in
  let rec print_number out number =
    if number >= 10 then print_number out (number / 10);
    Buffer.add_char out (Char.unsafe_chr (48 + (number mod 10))) in
  let rec print out = function
    | Integer number -> print_number out (number + 1)
    | Text text -> Buffer.add_char out '"'; Buffer.add_string out text; Buffer.add_char out '"'
    | Items (is_object, list) ->
      let marks = if is_object then "{,:}" else "[,,]" in
      Buffer.add_char out marks.[0];
      List.iteri (fun i item ->
        if i > 0 then Buffer.add_char out marks.[1 + (i land 1)];
        print out item) list;
      Buffer.add_char out marks.[3] in
  let position = ref 0 in
  let rec digits source number =
    match source.[!position] with
    | '0' .. '9' as digit -> incr position; digits source ((10 * number) + Char.code digit - 48)
    | _ -> number in
  let rec parse source =
    match source.[!position] with
    | '"' ->
      let start = !position + 1 in
      position := String.index_from source start '"' + 1;
      Text (String.sub source start (!position - 1 - start))
    | ('[' | '{') as first -> Items (first = '{', parse_items source [])
    | _ -> Integer (digits source 0)
  and parse_items source reversed =
    incr position;
    let reversed = parse source :: reversed in
    match source.[!position] with
    | ',' | ':' -> parse_items source reversed
    | _ -> incr position; List.rev reversed in
  let items = function Items (_, list) -> list | _ -> [] in
  let document = ref (random_items false 3 records) and kept = Array.make 8 (Integer 0) in
  for round = 0 to 119 do
    let out = Buffer.create 4 in
    print out !document;
    note (Buffer.length out + Char.code (Buffer.nth out (random_below (Buffer.length out))));
    position := 0;
    document := parse (Buffer.contents out);
    kept.(round mod 8) <- !document;
    let earlier = items kept.(random_below (round + 1) mod 8) in
    note (List.length (items (List.nth earlier (random_below records))))
  done

type stream = Cell of int * stream Lazy.t

let lazy_streams count =
  let rec count_from number = Cell (number, lazy (count_from (number + 1))) in
  let rec without divisor (Cell (_, lazy (Cell (head, _) as next))) =
    if head mod divisor = 0 then without divisor next else Cell (head, lazy (without divisor next)) in
  let rec sieve (Cell (prime, _) as from) = Cell (prime, lazy (sieve (without prime from))) in
  let rec take left (Cell (prime, rest)) =
    if left > 0 then (note prime; take (left - 1) (Lazy.force rest)) in
  take count (sieve (count_from 2))

type coloured = {
  mutable less : coloured; mutable more : coloured; word : box; mutable count : box;
  mutable red : bool }

let red_black length =
  let zero = { number = 0 } in
  let rec leaf = { less = leaf; more = leaf; word = zero; count = zero; red = false } in
  let promote child parent = child.red <- parent.red; parent.red <- true; child in
  let rebalance node =
    let node =
      if node.more.red && not node.less.red then (
        let child = node.more in
        node.more <- child.less; child.less <- node; promote child node)
      else node in
    let node =
      if node.less.red && node.less.less.red then (
        let child = node.less in
        node.less <- child.more; child.more <- node; promote child node)
      else node in
    if node.less.red && node.more.red then (
      node.red <- true; node.less.red <- false; node.more.red <- false);
    node in
  let rec add node word =
    if node == leaf then { less = leaf; more = leaf; word; count = { number = 1 }; red = true }
    else (
      if word.number < node.word.number then node.less <- add node.less word
      else if word.number > node.word.number then node.more <- add node.more word
      else node.count <- { number = node.count.number + 1 };
      rebalance node) in
  let rec digest node =
    if node != leaf then (
      digest node.less; note (node.word.number * node.count.number); digest node.more) in
  for _ = 1 to 12 do
    let map = ref leaf in
    for _ = 1 to length do
      map := add !map { number = random_below (1 + random_below length) };
      !map.red <- false
    done;
    digest !map
  done

type payload = Numbers of int array | Pair of payload * payload
type splayed = { mutable left : splayed; mutable right : splayed; payload : payload; key : int }

let splay entries =
  let rec none = { left = none; right = none; payload = Numbers [||]; key = 0 } in
  let rec new_payload depth n =
    if depth = 0 then Numbers [| n; n + 1; n + 2; n + 3; n + 4; n + 5 |]
    else Pair (new_payload (depth - 1) n, new_payload (depth - 1) (n + depth)) in
  let rec last = function Numbers numbers -> numbers.(5) | Pair (_, right) -> last right in
  let rec descend (key : int) sides less more node =
    if key < node.key && node.left != none then (
      let child = node.left in
      let node =
        if key < child.key && child.left != none then (
          node.left <- child.right; child.right <- node; child)
        else node in
      more.left <- node;
      descend key sides less node node.left)
    else if key > node.key && node.right != none then (
      let child = node.right in
      let node =
        if key > child.key && child.right != none then (
          node.right <- child.left; child.left <- node; child)
        else node in
      less.right <- node;
      descend key sides node more node.right)
    else (
      less.right <- node.left; more.left <- node.right;
      node.left <- sides.right; node.right <- sides.left;
      node) in
  let splay node key = let sides = { none with key } in descend key sides sides sides node in
  let insert root key =
    let payload = new_payload 3 key in
    if root == none then { none with payload; key }
    else
      let root = splay root key in
      if key < root.key then (
        let left = root.left in
        root.left <- none; { left; right = root; payload; key })
      else (
        let right = root.right in
        root.right <- none; { left = root; right; payload; key }) in
  let without_root root =
    if root.left == none then root.right
    else (let greatest = splay root.left root.key in greatest.right <- root.right; greatest) in
  let root = ref none in
  for step = 0 to (20 * entries) - 1 do
    root := insert !root ((random_below (1 lsl 30) lsl 30) lor step);
    if step >= entries then (
      let found = splay !root (random_below (1 lsl 30) lsl 30) in
      note (last found.payload);
      root := without_root found)
  done

let run = function
  | "derivatives" -> derivatives 20000
  | "documents" -> documents 3000
  | "lazy_streams" -> lazy_streams 8000
  | "red_black" -> red_black 200000
  | "splay" -> splay 20000
  | name -> invalid_arg name
