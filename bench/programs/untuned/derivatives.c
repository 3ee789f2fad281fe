/* Term rewriting: differentiates random polynomials several times, simplifies each result and
 * evaluates it. SIZE is the number of polynomials. */
#include "../common.h"

#include <stdbool.h>

enum { DEPTH = 6, ORDER = 3, MODULUS = 1000003 };
enum Form { NUMBER, VARIABLE, SUM, PRODUCT };

typedef struct Term SP_GC *Term;
struct Term {
  Term left, right;
  enum Form form;
  int number;
};

static Term term(enum Form form, Term left, Term right) {
  Term result = sp_alloc(2, sizeof(enum Form) + sizeof(int));
  result->left = left;
  result->right = right;
  result->form = form;
  return result;
}

static Term number(long value) {
  Term result = term(NUMBER, NULL, NULL);
  result->number = (int)value;
  return result;
}

static Term random_term(long depth) {
  if (!depth)
    return random_below(2) ? term(VARIABLE, NULL, NULL) : number(random_below(10));
  enum Form form = random_below(2) ? SUM : PRODUCT;
  Term left = random_term(depth - 1);
  return term(form, left, random_term(depth - 1));
}

static Term derive(Term of) {
  if (of->form == SUM)
    return term(SUM, derive(of->left), derive(of->right));
  if (of->form == PRODUCT)
    return term(SUM, term(PRODUCT, derive(of->left), of->right),
                term(PRODUCT, of->left, derive(of->right)));
  return number(of->form == VARIABLE);
}

static long combine(enum Form form, long left, long right) {
  return (form == SUM ? left + right : left * right) % MODULUS;
}

static bool is_number(Term candidate, long value) {
  return candidate->form == NUMBER && candidate->number == value;
}

static Term simplify(Term whole) {
  if (whole->form < SUM)
    return whole;
  Term left = simplify(whole->left), right = simplify(whole->right);
  if (left->form == NUMBER && right->form == NUMBER)
    return number(combine(whole->form, left->number, right->number));
  long neutral = whole->form == PRODUCT;
  if (is_number(left, neutral))
    return right;
  if (is_number(right, neutral))
    return left;
  if (is_number(left, 0) || is_number(right, 0))
    return number(0);
  return term(whole->form, left, right);
}

static long evaluate(Term whole, long variable) {
  if (whole->form < SUM)
    return whole->form == NUMBER ? whole->number : variable;
  return combine(whole->form, evaluate(whole->left, variable), evaluate(whole->right, variable));
}

int main(int argc, char **argv) {
  long count = size_argument(argc, argv, 20000);
  uint64_t checksum = 0;
  for (long i = 0; i < count; i++) {
    Term polynomial = random_term(DEPTH);
    for (long order = 0; order < ORDER; order++)
      polynomial = simplify(derive(polynomial));
    checksum = mix(checksum, evaluate(polynomial, i));
  }
  return report(checksum);
}
