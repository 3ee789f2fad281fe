// The programs of bench/programs/untuned.
package main

const (
	constantForm = iota
	variableForm
	sumForm
	productForm
)

type formula struct {
	left, right  *formula
	form, number int32
}

func literal(value int) *formula { return &formula{number: int32(value)} }

func (f *formula) is(value int32) bool { return f.form == constantForm && f.number == value }

func randomFormula(depth int) *formula {
	if depth == 0 {
		if randomBelow(2) != 0 {
			return &formula{form: variableForm}
		}
		return literal(randomBelow(10))
	}
	form := productForm - int32(randomBelow(2))
	return &formula{randomFormula(depth - 1), randomFormula(depth - 1), form, 0}
}

func (f *formula) derive() *formula {
	switch f.form {
	case sumForm:
		return &formula{f.left.derive(), f.right.derive(), sumForm, 0}
	case productForm:
		return &formula{&formula{f.left.derive(), f.right, productForm, 0},
			&formula{f.left, f.right.derive(), productForm, 0}, sumForm, 0}
	case variableForm:
		return literal(1)
	}
	return literal(0)
}

func combine(form int32, left, right int) int {
	if form == sumForm {
		return (left + right) % 1000003
	}
	return left * right % 1000003
}

func (f *formula) simplify() *formula {
	if f.form < sumForm {
		return f
	}
	left, right, neutral := f.left.simplify(), f.right.simplify(), f.form-sumForm
	switch {
	case left.form == constantForm && right.form == constantForm:
		return literal(combine(f.form, int(left.number), int(right.number)))
	case left.is(neutral):
		return right
	case right.is(neutral):
		return left
	case left.is(0) || right.is(0):
		return literal(0)
	}
	return &formula{left, right, f.form, 0}
}

func (f *formula) at(variable int) int {
	switch f.form {
	case constantForm:
		return int(f.number)
	case variableForm:
		return variable
	}
	return combine(f.form, f.left.at(variable), f.right.at(variable))
}

func derivatives(count int) (checksum uint64) {
	for i := 0; i < count; i++ {
		polynomial := randomFormula(6)
		for order := 0; order < 3; order++ {
			polynomial = polynomial.derive().simplify()
		}
		checksum = mix(checksum, polynomial.at(i))
	}
	return
}

// A document's value is an int, a string or *items.
type items struct {
	isObject bool
	list     []any
}

func randomText() string {
	text := make([]byte, 3+randomBelow(10))
	for i := range text {
		text[i] = byte('a' + randomBelow(26))
	}
	return string(text)
}

func randomValue(depth int) any {
	kind := 3
	if depth == 0 {
		kind = randomBelow(2)
	} else if depth < 3 {
		kind = randomBelow(4)
	}
	if kind == 0 {
		return randomBelow(100000)
	} else if kind == 1 {
		return randomText()
	}
	result := &items{isObject: kind == 3}
	for left := 1 + randomBelow(6); left > 0; left-- {
		if result.isObject {
			result.list = append(result.list, randomText())
		}
		result.list = append(result.list, randomValue(depth-1))
	}
	return result
}

func printNumber(out []byte, number int) []byte {
	if number >= 10 {
		out = printNumber(out, number/10)
	}
	return append(out, byte('0'+number%10))
}

func printValue(out []byte, value any) []byte {
	switch value := value.(type) {
	case int:
		out = printNumber(out, value+1)
	case string:
		out = append(append(append(out, '"'), value...), '"')
	case *items:
		marks := "[,,]"
		if value.isObject {
			marks = "{,:}"
		}
		out = append(out, marks[0])
		for i, item := range value.list {
			if i > 0 {
				out = append(out, marks[1+i%2])
			}
			out = printValue(out, item)
		}
		out = append(out, marks[3])
	}
	return out
}

func parse(source []byte, at int) (any, int) {
	switch source[at] {
	case '"':
		end := at + 1
		for source[end] != '"' {
			end++
		}
		return string(source[at+1 : end]), end + 1
	case '[', '{':
		result := &items{source[at] == '{', make([]any, 0, 4)}
		for more := true; more; more = source[at] == ',' || source[at] == ':' {
			var item any
			item, at = parse(source, at+1)
			result.list = append(result.list, item)
		}
		return result, at + 1
	}
	number := 0
	for ; source[at] >= '0' && source[at] <= '9'; at++ {
		number = 10*number + int(source[at]-'0')
	}
	return number, at
}

func documents(records int) (checksum uint64) {
	document := &items{}
	for i := 0; i < records; i++ {
		document.list = append(document.list, randomValue(3))
	}
	var kept [8]*items
	for round := 0; round < 120; round++ {
		out := printValue(nil, document)
		checksum = mix(checksum, len(out)+int(out[randomBelow(len(out))]))
		parsed, _ := parse(out, 0)
		document = parsed.(*items)
		kept[round%8] = document
		earlier := kept[randomBelow(round+1)%8].list
		checksum = mix(checksum, len(earlier[randomBelow(len(earlier))].(*items).list))
	}
	return
}

type stream struct {
	rest    *stream
	pending func() *stream
	head    int
}

func (s *stream) tail() *stream {
	if s.pending != nil {
		s.rest, s.pending = s.pending(), nil
	}
	return s.rest
}

func countFrom(number int) *stream {
	return &stream{nil, func() *stream { return countFrom(number + 1) }, number}
}

func (s *stream) without(divisor int) *stream {
	next := s.tail()
	for next.head%divisor == 0 {
		next = next.tail()
	}
	found := next
	return &stream{nil, func() *stream { return found.without(divisor) }, found.head}
}

func sieve(from *stream) *stream {
	return &stream{nil, func() *stream { return sieve(from.without(from.head)) }, from.head}
}

func lazyStreams(count int) (checksum uint64) {
	for i, primes := 0, sieve(countFrom(2)); i < count; i, primes = i+1, primes.tail() {
		checksum = mix(checksum, primes.head)
	}
	return
}

type coloured struct {
	left, right *coloured
	key, count  *int
	red         bool
}

func (node *coloured) isRed() bool { return node != nil && node.red }

func (node *coloured) rebalance() *coloured {
	if node.right.isRed() && !node.left.isRed() {
		child := node.right
		node.right, child.left = child.left, node
		child.red, node.red = node.red, true
		node = child
	}
	if node.left.isRed() && node.left.left.isRed() {
		child := node.left
		node.left, child.right = child.right, node
		child.red, node.red = node.red, true
		node = child
	}
	if node.left.isRed() && node.right.isRed() {
		node.red, node.left.red, node.right.red = true, false, false
	}
	return node
}

func (node *coloured) add(key *int) *coloured {
	switch {
	case node == nil:
		return &coloured{nil, nil, key, box(1), true}
	case *key < *node.key:
		node.left = node.left.add(key)
	case *key > *node.key:
		node.right = node.right.add(key)
	default:
		node.count = box(*node.count + 1)
	}
	return node.rebalance()
}

func (node *coloured) digest(checksum uint64) uint64 {
	if node == nil {
		return checksum
	}
	return node.right.digest(mix(node.left.digest(checksum), *node.key**node.count))
}

func redBlack(length int) (checksum uint64) {
	for batch := 0; batch < 12; batch++ {
		var root *coloured
		for i := 0; i < length; i++ {
			root = root.add(box(randomBelow(1 + randomBelow(length))))
			root.red = false
		}
		checksum = root.digest(checksum)
	}
	return
}

type payload struct {
	left, right *payload
	numbers     *[6]int
}

func newPayload(depth, seed int) *payload {
	if depth > 0 {
		return &payload{newPayload(depth-1, seed), newPayload(depth-1, seed+depth), nil}
	}
	numbers := new([6]int)
	for i := range numbers {
		numbers[i] = seed + i
	}
	return &payload{numbers: numbers}
}

type splayed struct {
	left, right *splayed
	payload     *payload
	key         int
}

func (node *splayed) splay(key int) *splayed {
	sides := &splayed{}
	less, more := sides, sides
	for {
		if key < node.key && node.left != nil {
			if child := node.left; key < child.key && child.left != nil {
				node.left, child.right = child.right, node
				node = child
			}
			more.left = node
			more, node = node, node.left
		} else if key > node.key && node.right != nil {
			if child := node.right; key > child.key && child.right != nil {
				node.right, child.left = child.left, node
				node = child
			}
			less.right = node
			less, node = node, node.right
		} else {
			break
		}
	}
	less.right, more.left = node.left, node.right
	node.left, node.right = sides.right, sides.left
	return node
}

func (root *splayed) insert(key int) *splayed {
	node := &splayed{nil, nil, newPayload(3, key), key}
	if root == nil {
		return node
	}
	if root = root.splay(key); key < root.key {
		node.left, node.right, root.left = root.left, root, nil
	} else {
		node.left, node.right, root.right = root, root.right, nil
	}
	return node
}

func (root *splayed) withoutRoot() *splayed {
	if root.left == nil {
		return root.right
	}
	greatest := root.left.splay(root.key)
	greatest.right = root.right
	return greatest
}

func splay(entries int) (checksum uint64) {
	var root *splayed
	for step := 0; step < 20*entries; step++ {
		root = root.insert(randomBelow(1<<30)<<30 | step)
		if step >= entries {
			root = root.splay(randomBelow(1<<30) << 30)
			last := root.payload
			for last.right != nil {
				last = last.right
			}
			checksum = mix(checksum, last.numbers[5])
			root = root.withoutRoot()
		}
	}
	return
}
