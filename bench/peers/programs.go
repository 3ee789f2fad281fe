// The allocating programs of bench/programs, at their standard sizes. The argument names one.
package main

import (
	"fmt"
	"os"
)

var state uint64 = 1

func randomBelow(limit int) int {
	state = state*6364136223846793005 + 1
	return int((state >> 32) * uint64(limit) >> 32)
}

func mix(checksum uint64, value int) uint64 {
	return (checksum^checksum>>31)*0x9E3779B97F4A7C15 + uint64(value)
}

func box(number int) *int { return &number }

type boxList struct {
	head *int
	tail *boxList
}

func scramble(list *boxList, salt int) *boxList {
	if list == nil {
		return nil
	}
	head := box((*list.head*31 + salt) % 1000003)
	return &boxList{head, scramble(list.tail, salt)}
}

func withoutMultiples(list *boxList, divisor int) *boxList {
	if list == nil {
		return nil
	}
	rest := withoutMultiples(list.tail, divisor)
	if *list.head%divisor == 0 {
		return rest
	}
	return &boxList{list.head, rest}
}

func deepRecursion(length int) (checksum uint64) {
	var list *boxList
	for i := 0; i < length; i++ {
		list = &boxList{box(i), list}
	}
	for round := 0; round <= length/200+3; round++ {
		list = scramble(list, round)
		for rest := withoutMultiples(list, 3); rest != nil; rest = rest.tail {
			checksum = mix(checksum, *rest.head)
		}
	}
	return
}

type vertex struct {
	edges      *link
	lastSearch int
}

type link struct {
	vertex *vertex
	next   *link
}

func rewire(from *vertex, vertices []*vertex) {
	from.edges = nil
	for i := 0; i < 4; i++ {
		from.edges = &link{vertices[randomBelow(len(vertices))], from.edges}
	}
}

func totalDistance(start *vertex, search int) (total int) {
	start.lastSearch = search
	for distance, frontier := 0, (&link{start, nil}); frontier != nil; distance++ {
		var reached *link
		for ; frontier != nil; frontier = frontier.next {
			total += distance
			for edge := frontier.vertex.edges; edge != nil; edge = edge.next {
				if edge.vertex.lastSearch != search {
					edge.vertex.lastSearch = search
					reached = &link{edge.vertex, reached}
				}
			}
		}
		frontier = reached
	}
	return
}

func graph(count int) (checksum uint64) {
	vertices := make([]*vertex, count)
	for i := range vertices {
		vertices[i] = &vertex{}
	}
	for _, each := range vertices {
		rewire(each, vertices)
	}
	for search := 1; search <= 3; search++ {
		checksum = mix(checksum, totalDistance(vertices[randomBelow(count)], search))
		for i := 0; i < count/4; i++ {
			rewire(vertices[randomBelow(count)], vertices)
		}
	}
	return
}

type entry struct {
	next  *entry
	value *[2]int
	key   int
}

type table []*entry

func (buckets table) bucket(key int) **entry {
	return &buckets[int(mix(uint64(key), 0)>>32)&(len(buckets)-1)]
}

func (buckets table) find(key int) **entry {
	at := buckets.bucket(key)
	for *at != nil && (*at).key != key {
		at = &(*at).next
	}
	return at
}

func (buckets table) link(added *entry) {
	first := buckets.bucket(added.key)
	added.next, *first = *first, added
}

func (buckets table) grown() table {
	larger := make(table, 2*len(buckets))
	for _, each := range buckets {
		for each != nil {
			next := each.next
			larger.link(each)
			each = next
		}
	}
	return larger
}

func hashTable(operations int) (checksum uint64) {
	buckets, count := make(table, 8), 0
	for i := 0; i < operations; i++ {
		key, action := randomBelow(operations/10+1), randomBelow(8)
		at := buckets.find(key)
		switch found := *at; {
		case action < 5 && found != nil:
			found.value = &[2]int{i, action}
		case action < 5:
			if count++; count > len(buckets) {
				buckets = buckets.grown()
			}
			buckets.link(&entry{nil, &[2]int{i, action}, key})
		case action == 5 && found != nil:
			*at = found.next
			count--
		case action > 5 && found != nil:
			checksum = mix(checksum, found.value[0]+found.value[1])
		case action > 5:
			checksum = mix(checksum, 0)
		}
	}
	return mix(checksum, count)
}

const (
	constant = iota
	variable
	add
	subtract
	less
	choose
	lambda
	apply
)

type term struct {
	first, second, third *term
	form, number         int32
}

type scope struct {
	value any // a *int or a *closure
	outer *scope
}

type closure struct {
	body  *term
	scope *scope
}

func number(code *term, names *scope) int { return *evaluate(code, names).(*int) }

func evaluate(code *term, names *scope) any {
	switch code.form {
	case constant:
		return box(int(code.number))
	case variable:
		for i := code.number; i > 0; i-- {
			names = names.outer
		}
		return names.value
	case add:
		return box(number(code.first, names) + number(code.second, names))
	case subtract:
		return box(number(code.first, names) - number(code.second, names))
	case less:
		if number(code.first, names) < number(code.second, names) {
			return box(1)
		}
		return box(0)
	case choose:
		if number(code.first, names) != 0 {
			return evaluate(code.second, names)
		}
		return evaluate(code.third, names)
	case lambda:
		made := &closure{body: code.first}
		made.scope = &scope{made, names}
		return made
	}
	callee := evaluate(code.first, names).(*closure)
	return evaluate(callee.body, &scope{evaluate(code.second, names), callee.scope})
}

func interpreter(size int) uint64 {
	leaf := func(form, number int32) *term { return &term{form: form, number: number} }
	pair := func(form int32, first, second *term) *term { return &term{first, second, nil, form, 0} }
	callSelf := func(by int32) *term {
		return pair(apply, leaf(variable, 1), pair(subtract, leaf(variable, 0), leaf(constant, by)))
	}
	small := pair(less, leaf(variable, 0), leaf(constant, 2))
	body := &term{small, leaf(variable, 0), pair(add, callSelf(1), callSelf(2)), choose, 0}
	return uint64(number(pair(apply, pair(lambda, body, nil), leaf(constant, int32(size))), nil))
}

func largeArrays(longest int) (checksum uint64) {
	var kept [8][]*int
	for round := 0; round < 24; round++ {
		var array []*int
		for i := longest - randomBelow(longest)/2; i > 0; i-- {
			if len(array) == cap(array) {
				array = append(make([]*int, 0, 2*len(array)+4), array...)
			}
			array = append(array, box(randomBelow(1000)))
		}
		kept[round%8] = array
		array = kept[randomBelow(round+1)%8]
		sums := make([]int, len(array)+1)
		for i, item := range array {
			sums[i+1] = sums[i] + *item
		}
		checksum = mix(checksum, sums[len(array)]+sums[randomBelow(len(array))])
	}
	return
}

type list struct {
	tail *list
	head int
}

func merge(left, right *list) *list {
	var reversed *list
	for left != nil && right != nil {
		if left.head <= right.head {
			reversed, left = &list{reversed, left.head}, left.tail
		} else {
			reversed, right = &list{reversed, right.head}, right.tail
		}
	}
	if left == nil {
		left = right
	}
	for ; reversed != nil; reversed = reversed.tail {
		left = &list{left, reversed.head}
	}
	return left
}

func sort(cells *list, length int) *list {
	if length == 1 {
		return &list{nil, cells.head}
	}
	middle := cells
	for i := 0; i < length/2; i++ {
		middle = middle.tail
	}
	return merge(sort(cells, length/2), sort(middle, length-length/2))
}

func listSort(length int) (checksum uint64) {
	var cells *list
	for i := 0; i < length; i++ {
		cells = &list{cells, randomBelow(1000000000)}
	}
	for rest := sort(cells, length); rest != nil; rest = rest.tail {
		checksum = mix(checksum, rest.head)
	}
	return
}

type avl struct {
	left, right   *avl
	key           int
	value, levels int32
}

func (tree *avl) height() int32 {
	if tree == nil {
		return 0
	}
	return tree.levels
}

func node(left *avl, key int, value int32, right *avl) *avl {
	levels := left.height()
	if right.height() > levels {
		levels = right.height()
	}
	return &avl{left, right, key, value, levels + 1}
}

func (tree *avl) with(left, right *avl) *avl { return node(left, tree.key, tree.value, right) }

func balance(left, middle, right *avl) *avl {
	if left.height() > right.height()+1 {
		inner := left.right
		if left.left.height() >= inner.height() {
			return left.with(left.left, middle.with(inner, right))
		}
		return inner.with(left.with(left.left, inner.left), middle.with(inner.right, right))
	}
	if right.height() > left.height()+1 {
		inner := right.left
		if right.right.height() >= inner.height() {
			return right.with(middle.with(left, inner), right.right)
		}
		return inner.with(middle.with(left, inner.left), right.with(inner.right, right.right))
	}
	return middle.with(left, right)
}

func (tree *avl) put(key int, value int32) *avl {
	switch {
	case tree == nil:
		return node(nil, key, value, nil)
	case key < tree.key:
		return balance(tree.left.put(key, value), tree, tree.right)
	case key > tree.key:
		return balance(tree.left, tree, tree.right.put(key, value))
	}
	return node(tree.left, key, value, tree.right)
}

func (tree *avl) get(key int) int {
	for tree != nil {
		switch {
		case key == tree.key:
			return int(tree.value)
		case key < tree.key:
			tree = tree.left
		default:
			tree = tree.right
		}
	}
	return -1
}

func persistentMap(updates int) (checksum uint64) {
	keys := updates/4 + 1
	var versions [16]*avl
	var tree *avl
	for i := 0; i < updates; i++ {
		tree = tree.put(randomBelow(keys), int32(i))
		if i%64 == 0 {
			versions[randomBelow(16)] = tree
		}
		old := versions[randomBelow(16)]
		checksum = mix(checksum, old.get(randomBelow(keys)))
	}
	return mix(checksum, int(tree.height()))
}

type message struct {
	next    *message
	payload []int
}

func queue(length int) (checksum uint64) {
	var first, last *message
	for serial := 0; serial < 8*length; serial++ {
		added := &message{nil, make([]int, 1+randomBelow(12))}
		for i := range added.payload {
			added.payload[i] = serial + i
		}
		if last == nil {
			first = added
		} else {
			last.next = added
		}
		last = added
		if serial >= length {
			taken := first
			first, taken.next = taken.next, nil
			checksum = mix(checksum, taken.payload[len(taken.payload)-1])
		}
	}
	return
}

func fromNumber(number int) []byte {
	digits := 1
	for rest := number; rest >= 10; rest /= 10 {
		digits++
	}
	text := make([]byte, digits)
	for ; digits > 0; number /= 10 {
		digits--
		text[digits] = byte('0' + number%10)
	}
	return text
}

func hashFields(line []byte) (result uint64) {
	for start, end := 0, 0; end <= len(line); end++ {
		if end == len(line) || line[end] == ',' {
			field, hash := make([]byte, end-start), 0
			copy(field, line[start:end])
			for _, next := range field {
				hash = hash*31 + int(next)
			}
			result, start = mix(result, hash), end+1
		}
	}
	return
}

func strings(lines int) (checksum uint64) {
	kept := make([][]byte, 20000)
	for i := 0; i < lines; i++ {
		line := fromNumber(i)
		for fields := randomBelow(24); fields > 0; fields-- {
			field := fromNumber(randomBelow(1000000))
			longer := append(make([]byte, 0, len(line)+1+len(field)), line...)
			line = append(append(longer, ','), field...)
		}
		kept[i%20000] = line
		checksum = mix(checksum, int(hashFields(kept[randomBelow(i+1)%20000])))
	}
	return
}

type tree struct{ left, right *tree }

func build(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{build(depth - 1), build(depth - 1)}
}

func (root *tree) count() int {
	if root.left == nil {
		return 1
	}
	return 1 + root.left.count() + root.right.count()
}

func trees(depth int) (checksum uint64) {
	lasting := build(depth)
	for small := 2; small <= depth; small += 2 {
		for i := 0; i < 8<<(depth-small); i++ {
			checksum = mix(checksum, build(small).count())
		}
	}
	return mix(checksum, lasting.count())
}

func main() {
	program := map[string]struct {
		run  func(int) uint64
		size int
	}{
		"deep_recursion": {deepRecursion, 50000},
		"graph":          {graph, 700000},
		"hash_table":     {hashTable, 6000000},
		"interpreter":    {interpreter, 32},
		"large_arrays":   {largeArrays, 1000000},
		"list_sort":      {listSort, 1000000},
		"persistent_map": {persistentMap, 700000},
		"queue":          {queue, 1000000},
		"strings":        {strings, 700000},
		"trees":          {trees, 18},

		"derivatives":  {derivatives, 20000},
		"documents":    {documents, 3000},
		"lazy_streams": {lazyStreams, 8000},
		"red_black":    {redBlack, 200000},
		"splay":        {splay, 20000},
	}[os.Args[1]]
	fmt.Printf("%016x\n", program.run(program.size))
}
