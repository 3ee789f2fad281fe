// The standard containers, exceptions through destructors, virtual calls and static objects.
#include <algorithm>
#include <deque>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

struct Trace {
  std::string name;
  ~Trace() { std::cout << "~" << name << '\n'; }
};
Trace global{"global"};
thread_local Trace local{"thread"};

struct Shape {
  virtual ~Shape() = default;
  virtual long double area() const = 0;
};
struct Named {
  virtual std::string name() const { return "shape"; }
};
struct Square : Named, virtual Shape {
  int side;
  explicit Square(int side) : side(side) {}
  long double area() const override {
    if (side % 1000 == 7)
      throw std::out_of_range(name() + std::to_string(side));
    if (side % 1000 == 8)
      throw side;
    return side * 1.1L * side;
  }
};

static void rethrow(int depth) {
  Trace trace{std::to_string(depth)};
  try {
    depth ? rethrow(depth - 1) : throw std::runtime_error("deep");
  } catch (const std::logic_error &) {
    std::cout << "wrong handler\n";
  } catch (...) {
    throw;
  }
}

static std::string round(unsigned seed) {
  std::vector<unsigned> numbers(60000);
  std::generate(numbers.begin(), numbers.end(), [&] { return (seed = seed * 69069 + 1) >> 12; });
  std::map<unsigned, std::string> ordered;
  std::unordered_map<std::string, int> counts;
  std::deque<std::unique_ptr<Shape>> shapes;
  for (unsigned number : numbers) {
    counts[ordered[number % 5000] += char('a' + number % 26)]++;
    shapes.push_back(std::make_unique<Square>(number));
  }
  std::sort(numbers.begin(), numbers.end(), std::greater<>());
  long double total = std::accumulate(numbers.begin(), numbers.begin() + 999, 0L);
  for (auto &shape : shapes)
    try {
      total += shape->area();
    } catch (const std::logic_error &error) {
      total += std::string(error.what()).size();
    } catch (int side) {
      total -= side;
    }
  std::ostringstream out;
  out.precision(19);
  out << counts.size() << ' ' << total << ' ' << dynamic_cast<Named &>(*shapes[0]).name();
  return out.str();
}

int main(int argc, char **argv) {
  try {
    rethrow(2);
  } catch (const std::exception &error) {
    std::cout << error.what() << local.name << '\n';
  }
  for (int i = argc > 1 ? std::stoi(argv[1]) : 1; i > 0; i--)
    std::cout << round(i) << '\n';
}
