/* Loops over heap arrays that allocate nothing: a matrix product and a sieve. They show what polls
 * and the code generator cost. SIZE is the side of the matrices. */
#include "common.h"

typedef double SP_GC *Row;
typedef Row SP_GC *Matrix;

static Matrix random_matrix(long side) {
  Matrix matrix = sp_alloc(side, 0);
  for (long i = 0; i < side; i++) {
    matrix[i] = sp_alloc(0, side * sizeof(double));
    for (long j = 0; j < side; j++)
      matrix[i][j] = (double)random_below(100);
  }
  return matrix;
}

static void add_product(Matrix sum, Matrix left, Matrix right, long side) {
  for (long i = 0; i < side; i++) {
    for (long k = 0; k < side; k++) {
      double factor = left[i][k];
      for (long j = 0; j < side; j++)
        sum[i][j] += factor * right[k][j];
    }
  }
}

static long count_primes(char SP_GC *composite, long limit) {
  for (long i = 0; i < limit; i++)
    composite[i] = 0;
  long primes = 0;
  for (long i = 2; i < limit; i++) {
    if (composite[i])
      continue;
    primes++;
    for (long multiple = i * i; multiple < limit; multiple += i)
      composite[multiple] = 1;
  }
  return primes;
}

int main(int argc, char **argv) {
  long side = size_argument(argc, argv, 550);
  Matrix sum = random_matrix(side), left = random_matrix(side), right = random_matrix(side);
  long limit = 16 * side * side;
  char SP_GC *composite = sp_alloc(0, limit);
  uint64_t checksum = 0;
  for (long round = 0; round < 12; round++) {
    add_product(sum, left, right, side);
    checksum = mix(checksum, count_primes(composite, limit - round));
  }
  for (long i = 0; i < side; i++)
    for (long j = 0; j < side; j++)
      checksum = mix(checksum, (long)sum[i][j]);
  return report(checksum);
}
