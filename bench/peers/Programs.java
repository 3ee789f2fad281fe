/** The allocating programs of bench/programs, at their standard sizes. The argument names one. */
public final class Programs {
  static long state = 1;

  static int randomBelow(long limit) {
    state = state * 6364136223846793005L + 1;
    return (int) ((state >>> 32) * limit >>> 32);
  }

  static long mix(long checksum, long value) {
    return (checksum ^ checksum >>> 31) * 0x9E3779B97F4A7C15L + value;
  }

  record Box(long number) {}

  static final class DeepRecursion {
    record List(Box head, List tail) {}

    static List scramble(List list, long salt) {
      if (list == null) return null;
      Box head = new Box((list.head.number * 31 + salt) % 1000003);
      List tail = scramble(list.tail, salt);
      return new List(head, tail);
    }

    static List withoutMultiples(List list, long divisor) {
      if (list == null) return null;
      List rest = withoutMultiples(list.tail, divisor);
      return list.head.number % divisor != 0 ? new List(list.head, rest) : rest;
    }

    static long run(int length) {
      List list = null;
      for (int i = 0; i < length; i++) list = new List(new Box(i), list);
      long checksum = 0;
      for (int round = 0; round <= length / 200 + 3; round++) {
        list = scramble(list, round);
        for (List rest = withoutMultiples(list, 3); rest != null; rest = rest.tail)
          checksum = mix(checksum, rest.head.number);
      }
      return checksum;
    }
  }

  static final class Graph {
    static final class Vertex {
      Link edges;
      long lastSearch;
    }

    record Link(Vertex vertex, Link next) {}

    static void rewire(Vertex vertex, Vertex[] vertices) {
      vertex.edges = null;
      for (int i = 0; i < 4; i++)
        vertex.edges = new Link(vertices[randomBelow(vertices.length)], vertex.edges);
    }

    static long totalDistance(Vertex start, long search) {
      long total = 0;
      start.lastSearch = search;
      Link frontier = new Link(start, null);
      for (long distance = 0; frontier != null; distance++) {
        Link reached = null;
        for (; frontier != null; frontier = frontier.next) {
          total += distance;
          for (Link edge = frontier.vertex.edges; edge != null; edge = edge.next) {
            if (edge.vertex.lastSearch != search) {
              edge.vertex.lastSearch = search;
              reached = new Link(edge.vertex, reached);
            }
          }
        }
        frontier = reached;
      }
      return total;
    }

    static long run(int count) {
      Vertex[] vertices = new Vertex[count];
      for (int i = 0; i < count; i++) vertices[i] = new Vertex();
      for (int i = 0; i < count; i++) rewire(vertices[i], vertices);
      long checksum = 0;
      for (long search = 1; search <= 3; search++) {
        checksum = mix(checksum, totalDistance(vertices[randomBelow(count)], search));
        for (int i = 0; i < count / 4; i++) rewire(vertices[randomBelow(count)], vertices);
      }
      return checksum;
    }
  }

  static final class HashTable {
    record Pair(long first, long second) {}

    static final class Entry {
      Entry next;
      Pair value;
      long key;
    }

    Entry[] buckets = new Entry[8];
    long count;

    int bucketOf(long key) {
      return (int) (mix(key, 0) >>> 32) & (buckets.length - 1);
    }

    void link(Entry entry) {
      int bucket = bucketOf(entry.key);
      entry.next = buckets[bucket];
      buckets[bucket] = entry;
    }

    void grow() {
      Entry[] old = buckets;
      buckets = new Entry[2 * old.length];
      for (Entry first : old) {
        for (Entry entry = first, next; entry != null; entry = next) {
          next = entry.next;
          link(entry);
        }
      }
    }

    Entry find(long key) {
      Entry entry = buckets[bucketOf(key)];
      while (entry != null && entry.key != key) entry = entry.next;
      return entry;
    }

    void put(long key, Pair value) {
      Entry entry = find(key);
      if (entry == null) {
        if (++count > buckets.length) grow();
        entry = new Entry();
        entry.key = key;
        link(entry);
      }
      entry.value = value;
    }

    void erase(long key) {
      int bucket = bucketOf(key);
      Entry before = null, entry = buckets[bucket];
      for (; entry != null && entry.key != key; entry = entry.next) before = entry;
      if (entry == null) return;
      if (before == null) buckets[bucket] = entry.next;
      else before.next = entry.next;
      count--;
    }

    long run(int operations) {
      long checksum = 0;
      for (int i = 0; i < operations; i++) {
        long key = randomBelow(operations / 10 + 1), action = randomBelow(8);
        if (action < 5) {
          put(key, new Pair(i, action));
        } else if (action == 5) {
          erase(key);
        } else {
          Entry entry = find(key);
          checksum = mix(checksum, entry == null ? 0 : entry.value.first + entry.value.second);
        }
      }
      return mix(checksum, count);
    }
  }

  static final class Interpreter {
    static final int NUMBER = 0, VARIABLE = 1, ADD = 2, SUBTRACT = 3, LESS = 4, IF = 5, LAMBDA = 6,
        APPLY = 7;

    record Term(int form, int number, Term first, Term second, Term third) {}

    record Scope(Object value, Scope outer) {}

    static final class Closure {
      Term body;
      Scope scope;
    }

    static long number(Term code, Scope scope) {
      return ((Box) evaluate(code, scope)).number;
    }

    static Object evaluate(Term code, Scope scope) {
      switch (code.form) {
        case NUMBER:
          return new Box(code.number);
        case VARIABLE:
          for (int i = 0; i < code.number; i++) scope = scope.outer;
          return scope.value;
        case ADD:
          return new Box(number(code.first, scope) + number(code.second, scope));
        case SUBTRACT:
          return new Box(number(code.first, scope) - number(code.second, scope));
        case LESS:
          return new Box(number(code.first, scope) < number(code.second, scope) ? 1 : 0);
        case IF:
          return evaluate(number(code.first, scope) != 0 ? code.second : code.third, scope);
        case LAMBDA:
          Closure made = new Closure();
          made.body = code.first;
          made.scope = new Scope(made, scope);
          return made;
        default:
          Closure closure = (Closure) evaluate(code.first, scope);
          Object argument = evaluate(code.second, scope);
          return evaluate(closure.body, new Scope(argument, closure.scope));
      }
    }

    static Term leaf(int form, int number) {
      return new Term(form, number, null, null, null);
    }

    static Term pair(int form, Term first, Term second) {
      return new Term(form, 0, first, second, null);
    }

    static Term callSelf(int less) {
      return pair(APPLY, leaf(VARIABLE, 1), pair(SUBTRACT, leaf(VARIABLE, 0), leaf(NUMBER, less)));
    }

    static long run(int size) {
      Term small = pair(LESS, leaf(VARIABLE, 0), leaf(NUMBER, 2));
      Term body = new Term(IF, 0, small, leaf(VARIABLE, 0), pair(ADD, callSelf(1), callSelf(2)));
      return number(pair(APPLY, pair(LAMBDA, body, null), leaf(NUMBER, size)), null);
    }
  }

  static final class LargeArrays {
    Box[] items = {};
    int length;

    void push(Box item) {
      if (length == items.length) items = java.util.Arrays.copyOf(items, 2 * length + 4);
      items[length++] = item;
    }

    static long run(int longest) {
      LargeArrays[] kept = new LargeArrays[8];
      long checksum = 0;
      for (int round = 0; round < 24; round++) {
        LargeArrays array = new LargeArrays();
        for (int i = longest - randomBelow(longest) / 2; i > 0; i--)
          array.push(new Box(randomBelow(1000)));
        kept[round % 8] = array;
        array = kept[randomBelow(round + 1) % 8];
        long[] sums = new long[array.length + 1];
        for (int i = 0; i < array.length; i++) sums[i + 1] = sums[i] + array.items[i].number;
        checksum = mix(checksum, sums[array.length] + sums[randomBelow(array.length)]);
      }
      return checksum;
    }
  }

  static final class ListSort {
    record List(long head, List tail) {}

    static List merge(List left, List right) {
      List reversed = null;
      while (left != null && right != null) {
        if (left.head <= right.head) {
          reversed = new List(left.head, reversed);
          left = left.tail;
        } else {
          reversed = new List(right.head, reversed);
          right = right.tail;
        }
      }
      List result = left != null ? left : right;
      for (; reversed != null; reversed = reversed.tail) result = new List(reversed.head, result);
      return result;
    }

    static List sort(List list, int length) {
      if (length == 1) return new List(list.head, null);
      List middle = list;
      for (int i = 0; i < length / 2; i++) middle = middle.tail;
      return merge(sort(list, length / 2), sort(middle, length - length / 2));
    }

    static long run(int length) {
      List list = null;
      for (int i = 0; i < length; i++) list = new List(randomBelow(1000000000), list);
      long checksum = 0;
      for (List rest = sort(list, length); rest != null; rest = rest.tail)
        checksum = mix(checksum, rest.head);
      return checksum;
    }
  }

  record Map(Map left, long key, int value, Map right, int height) {
    static int heightOf(Map map) {
      return map == null ? 0 : map.height;
    }

    static Map node(Map left, long key, int value, Map right) {
      return new Map(left, key, value, right, 1 + Math.max(heightOf(left), heightOf(right)));
    }

    Map with(Map newLeft, Map newRight) {
      return node(newLeft, key, value, newRight);
    }

    static Map balance(Map left, Map entry, Map right) {
      if (heightOf(left) > heightOf(right) + 1) {
        Map inner = left.right;
        if (heightOf(left.left) >= heightOf(inner))
          return left.with(left.left, entry.with(inner, right));
        return inner.with(left.with(left.left, inner.left), entry.with(inner.right, right));
      }
      if (heightOf(right) > heightOf(left) + 1) {
        Map inner = right.left;
        if (heightOf(right.right) >= heightOf(inner))
          return right.with(entry.with(left, inner), right.right);
        return inner.with(entry.with(left, inner.left), right.with(inner.right, right.right));
      }
      return entry.with(left, right);
    }

    static Map put(Map map, long key, int value) {
      if (map == null) return node(null, key, value, null);
      if (key < map.key) return balance(put(map.left, key, value), map, map.right);
      if (key > map.key) return balance(map.left, map, put(map.right, key, value));
      return node(map.left, key, value, map.right);
    }

    static int get(Map map, long key) {
      while (map != null && map.key != key) map = key < map.key ? map.left : map.right;
      return map == null ? -1 : map.value;
    }

    static long run(int updates) {
      int keys = updates / 4 + 1;
      Map[] versions = new Map[16];
      Map map = null;
      long checksum = 0;
      for (int i = 0; i < updates; i++) {
        map = put(map, randomBelow(keys), i);
        if (i % 64 == 0) versions[randomBelow(16)] = map;
        Map old = versions[randomBelow(16)];
        checksum = mix(checksum, get(old, randomBelow(keys)));
      }
      return mix(checksum, heightOf(map));
    }
  }

  static final class Message {
    Message next;
    long[] payload;

    static long run(int length) {
      Message first = null, last = null;
      long checksum = 0;
      for (long serial = 0; serial < 8L * length; serial++) {
        Message message = new Message();
        message.payload = new long[1 + randomBelow(12)];
        for (int i = 0; i < message.payload.length; i++) message.payload[i] = serial + i;
        if (last == null) first = message;
        else last.next = message;
        last = message;
        if (serial >= length) {
          message = first;
          first = message.next;
          message.next = null;
          checksum = mix(checksum, message.payload[message.payload.length - 1]);
        }
      }
      return checksum;
    }
  }

  static final class Strings {
    static byte[] fromNumber(int number) {
      int digits = 1;
      for (int rest = number; rest >= 10; rest /= 10) digits++;
      byte[] string = new byte[digits];
      for (; digits > 0; number /= 10) string[--digits] = (byte) ('0' + number % 10);
      return string;
    }

    static byte[] join(byte[] first, byte[] second) {
      byte[] string = java.util.Arrays.copyOf(first, first.length + 1 + second.length);
      string[first.length] = ',';
      System.arraycopy(second, 0, string, first.length + 1, second.length);
      return string;
    }

    static long hashFields(byte[] line) {
      long result = 0;
      for (int start = 0, end = 0; end <= line.length; end++) {
        if (end == line.length || line[end] == ',') {
          long hash = 0;
          for (byte next : java.util.Arrays.copyOfRange(line, start, end)) hash = hash * 31 + next;
          result = mix(result, hash);
          start = end + 1;
        }
      }
      return result;
    }

    static long run(int lines) {
      byte[][] kept = new byte[20000][];
      long checksum = 0;
      for (int i = 0; i < lines; i++) {
        byte[] line = fromNumber(i);
        for (int fields = randomBelow(24); fields > 0; fields--)
          line = join(line, fromNumber(randomBelow(1000000)));
        kept[i % 20000] = line;
        checksum = mix(checksum, hashFields(kept[randomBelow(i + 1) % 20000]));
      }
      return checksum;
    }
  }

  record Tree(Tree left, Tree right) {
    static Tree build(int depth) {
      return depth > 0 ? new Tree(build(depth - 1), build(depth - 1)) : new Tree(null, null);
    }

    long count() {
      return left == null ? 1 : 1 + left.count() + right.count();
    }

    static long run(int depth) {
      Tree lasting = build(depth);
      long checksum = 0;
      for (int small = 2; small <= depth; small += 2)
        for (long i = 0; i < 8L << (depth - small); i++)
          checksum = mix(checksum, build(small).count());
      return mix(checksum, lasting.count());
    }
  }

  public static void main(String[] arguments) {
    long checksum = switch (arguments[0]) {
      case "deep_recursion" -> DeepRecursion.run(50000);
      case "graph" -> Graph.run(700000);
      case "hash_table" -> new HashTable().run(6000000);
      case "interpreter" -> Interpreter.run(32);
      case "large_arrays" -> LargeArrays.run(1000000);
      case "list_sort" -> ListSort.run(1000000);
      case "persistent_map" -> Map.run(700000);
      case "queue" -> Message.run(1000000);
      case "strings" -> Strings.run(700000);
      case "trees" -> Tree.run(18);
      default -> Untuned.run(arguments[0]);
    };
    System.out.println(java.util.HexFormat.of().toHexDigits(checksum));
  }
}
