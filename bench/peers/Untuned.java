import java.util.ArrayList;
import java.util.Arrays;
import java.util.function.Supplier;

/** The programs of bench/programs/untuned, at their standard sizes. */
final class Untuned {
  static int below(long limit) {
    return Programs.randomBelow(limit);
  }

  static final class Derivatives {
    static final int NUMBER = 0, VARIABLE = 1, SUM = 2, PRODUCT = 3;

    record Term(int form, int number, Term left, Term right) {
      boolean is(int value) {
        return form == NUMBER && number == value;
      }
    }

    static Term term(int form, Term left, Term right) {
      return new Term(form, 0, left, right);
    }

    static Term number(int value) {
      return new Term(NUMBER, value, null, null);
    }

    static Term random(int depth) {
      if (depth == 0) return below(2) != 0 ? term(VARIABLE, null, null) : number(below(10));
      return term(below(2) != 0 ? SUM : PRODUCT, random(depth - 1), random(depth - 1));
    }

    static Term derive(Term of) {
      if (of.form == SUM) return term(SUM, derive(of.left), derive(of.right));
      if (of.form == PRODUCT)
        return term(SUM, term(PRODUCT, derive(of.left), of.right),
                    term(PRODUCT, of.left, derive(of.right)));
      return number(of.form == VARIABLE ? 1 : 0);
    }

    static int combine(int form, long left, long right) {
      return (int) ((form == SUM ? left + right : left * right) % 1000003);
    }

    static Term simplify(Term whole) {
      if (whole.form < SUM) return whole;
      Term left = simplify(whole.left), right = simplify(whole.right);
      if (left.form == NUMBER && right.form == NUMBER)
        return number(combine(whole.form, left.number, right.number));
      int neutral = whole.form == PRODUCT ? 1 : 0;
      if (left.is(neutral)) return right;
      if (right.is(neutral)) return left;
      return left.is(0) || right.is(0) ? number(0) : term(whole.form, left, right);
    }

    static int evaluate(Term whole, int variable) {
      if (whole.form < SUM) return whole.form == NUMBER ? whole.number : variable;
      return combine(whole.form, evaluate(whole.left, variable), evaluate(whole.right, variable));
    }

    static long run(int count) {
      long checksum = 0;
      for (int i = 0; i < count; i++) {
        Term polynomial = random(6);
        for (int order = 0; order < 3; order++) polynomial = simplify(derive(polynomial));
        checksum = Programs.mix(checksum, evaluate(polynomial, i));
      }
      return checksum;
    }
  }

  /** A value is an Integer, a byte[] or Items. */
  static final class Documents {
    record Items(boolean isObject, ArrayList<Object> list) {}

    byte[] bytes = {};
    int length, position;

    static byte[] randomText() {
      byte[] text = new byte[3 + below(10)];
      for (int i = 0; i < text.length; i++) text[i] = (byte) ('a' + below(26));
      return text;
    }

    static Object random(int depth) {
      int kind = depth == 3 ? 3 : below(depth > 0 ? 4 : 2);
      if (kind == 0) return below(100000);
      if (kind == 1) return randomText();
      Items items = new Items(kind == 3, new ArrayList<>());
      for (int left = 1 + below(6); left > 0; left--) {
        if (items.isObject) items.list.add(randomText());
        items.list.add(random(depth - 1));
      }
      return items;
    }

    void add(int next) {
      if (length == bytes.length) bytes = Arrays.copyOf(bytes, 2 * length + 4);
      bytes[length++] = (byte) next;
    }

    void printNumber(int number) {
      if (number >= 10) printNumber(number / 10);
      add('0' + number % 10);
    }

    void print(Object value) {
      if (value instanceof Integer number) {
        printNumber(number + 1);
      } else if (value instanceof byte[] text) {
        add('"');
        for (byte next : text) add(next);
        add('"');
      } else if (value instanceof Items items) {
        add(items.isObject ? '{' : '[');
        for (int i = 0; i < items.list.size(); i++) {
          if (i > 0) add(items.isObject && i % 2 == 1 ? ':' : ',');
          print(items.list.get(i));
        }
        add(items.isObject ? '}' : ']');
      }
    }

    Object parse() {
      byte first = bytes[position++];
      if (first == '"') {
        int start = position;
        while (bytes[position++] != '"') {}
        return Arrays.copyOfRange(bytes, start, position - 1);
      }
      if (first == '[' || first == '{') {
        Items items = new Items(first == '{', new ArrayList<>(4));
        for (byte next = ','; next == ',' || next == ':'; next = bytes[position++])
          items.list.add(parse());
        return items;
      }
      int number = first - '0';
      while (bytes[position] >= '0' && bytes[position] <= '9')
        number = 10 * number + bytes[position++] - '0';
      return number;
    }

    static long run(int records) {
      Items document = new Items(false, new ArrayList<>());
      for (int i = 0; i < records; i++) document.list.add(random(3));
      Items[] kept = new Items[8];
      long checksum = 0;
      for (int round = 0; round < 120; round++) {
        Documents out = new Documents();
        out.print(document);
        checksum = Programs.mix(checksum, out.length + out.bytes[below(out.length)]);
        document = kept[round % 8] = (Items) out.parse();
        ArrayList<Object> earlier = kept[below(round + 1) % 8].list;
        checksum = Programs.mix(checksum, ((Items) earlier.get(below(earlier.size()))).list.size());
      }
      return checksum;
    }
  }

  static final class Stream {
    final int head;
    Stream tail;
    Supplier<Stream> pending;

    Stream(int head, Supplier<Stream> pending) {
      this.head = head;
      this.pending = pending;
    }

    Stream tail() {
      if (pending != null) {
        tail = pending.get();
        pending = null;
      }
      return tail;
    }

    static Stream countFrom(int number) {
      return new Stream(number, () -> countFrom(number + 1));
    }

    static Stream withoutMultiples(Stream before, int divisor) {
      Stream next = before.tail();
      while (next.head % divisor == 0) next = next.tail();
      Stream found = next;
      return new Stream(found.head, () -> withoutMultiples(found, divisor));
    }

    static Stream sieve(Stream from) {
      return new Stream(from.head, () -> sieve(withoutMultiples(from, from.head)));
    }

    static long run(int count) {
      Stream primes = sieve(countFrom(2));
      long checksum = 0;
      for (int i = 0; i < count; i++, primes = primes.tail())
        checksum = Programs.mix(checksum, primes.head);
      return checksum;
    }
  }

  static final class RedBlack {
    RedBlack left, right;
    Programs.Box key, count;
    boolean red = true;

    static boolean isRed(RedBlack node) {
      return node != null && node.red;
    }

    static RedBlack promote(RedBlack child, RedBlack parent) {
      child.red = parent.red;
      parent.red = true;
      return child;
    }

    static RedBlack rebalance(RedBlack node) {
      if (isRed(node.right) && !isRed(node.left)) {
        RedBlack child = node.right;
        node.right = child.left;
        child.left = node;
        node = promote(child, node);
      }
      if (isRed(node.left) && isRed(node.left.left)) {
        RedBlack child = node.left;
        node.left = child.right;
        child.right = node;
        node = promote(child, node);
      }
      if (isRed(node.left) && isRed(node.right)) {
        node.red = true;
        node.left.red = node.right.red = false;
      }
      return node;
    }

    static RedBlack add(RedBlack node, Programs.Box key) {
      if (node == null) {
        node = new RedBlack();
        node.key = key;
        node.count = new Programs.Box(1);
        return node;
      }
      if (key.number() < node.key.number()) node.left = add(node.left, key);
      else if (key.number() > node.key.number()) node.right = add(node.right, key);
      else node.count = new Programs.Box(node.count.number() + 1);
      return rebalance(node);
    }

    static long digest(RedBlack node, long checksum) {
      if (node == null) return checksum;
      long own = node.key.number() * node.count.number();
      return digest(node.right, Programs.mix(digest(node.left, checksum), own));
    }

    static long run(int length) {
      long checksum = 0;
      for (int batch = 0; batch < 12; batch++) {
        RedBlack map = null;
        for (int i = 0; i < length; i++) {
          map = add(map, new Programs.Box(below(1 + below(length))));
          map.red = false;
        }
        checksum = digest(map, checksum);
      }
      return checksum;
    }
  }

  static final class Splay {
    record Payload(Payload left, Payload right, long[] numbers) {
      static Payload of(int depth, long seed) {
        if (depth > 0) return new Payload(of(depth - 1, seed), of(depth - 1, seed + depth), null);
        long[] numbers = new long[6];
        for (int i = 0; i < 6; i++) numbers[i] = seed + i;
        return new Payload(null, null, numbers);
      }

      long last() {
        return right != null ? right.last() : numbers[5];
      }
    }

    Splay left, right;
    Payload payload;
    long key;

    static Splay splay(Splay node, long key) {
      Splay sides = new Splay(), less = sides, more = sides;
      while (true) {
        if (key < node.key && node.left != null) {
          if (key < node.left.key && node.left.left != null) {
            Splay child = node.left;
            node.left = child.right;
            child.right = node;
            node = child;
          }
          more.left = node;
          more = node;
          node = node.left;
        } else if (key > node.key && node.right != null) {
          if (key > node.right.key && node.right.right != null) {
            Splay child = node.right;
            node.right = child.left;
            child.left = node;
            node = child;
          }
          less.right = node;
          less = node;
          node = node.right;
        } else {
          break;
        }
      }
      less.right = node.left;
      more.left = node.right;
      node.left = sides.right;
      node.right = sides.left;
      return node;
    }

    static Splay insert(Splay root, long key) {
      Splay node = new Splay();
      node.key = key;
      node.payload = Payload.of(3, key);
      if (root == null) return node;
      root = splay(root, key);
      if (key < root.key) {
        node.left = root.left;
        node.right = root;
        root.left = null;
      } else {
        node.left = root;
        node.right = root.right;
        root.right = null;
      }
      return node;
    }

    static Splay withoutRoot(Splay root) {
      if (root.left == null) return root.right;
      Splay greatest = splay(root.left, root.key);
      greatest.right = root.right;
      return greatest;
    }

    static long run(int entries) {
      Splay root = null;
      long checksum = 0;
      for (int step = 0; step < 20 * entries; step++) {
        root = insert(root, (long) below(1 << 30) << 30 | step);
        if (step >= entries) {
          root = splay(root, (long) below(1 << 30) << 30);
          checksum = Programs.mix(checksum, root.payload.last());
          root = withoutRoot(root);
        }
      }
      return checksum;
    }
  }

  static long run(String name) {
    return switch (name) {
      case "derivatives" -> Derivatives.run(20000);
      case "documents" -> Documents.run(3000);
      case "lazy_streams" -> Stream.run(8000);
      case "red_black" -> RedBlack.run(200000);
      case "splay" -> Splay.run(20000);
      default -> throw new IllegalArgumentException(name);
    };
  }
}
