// time_highs FILE.mps: prints the median ms of CPU that HiGHS takes to solve the file, with its default
// settings and without the reading, and the optimum with its sign turned.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <interfaces/highs_c_api.h>

enum { runs = 5 };

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int argc, char** argv) {
  double times[runs];
  double optimum = 0;
  for (int run = 0; run < runs; ++run) {
    void* highs = Highs_create();
    Highs_setBoolOptionValue(highs, "output_flag", 0);
    if (argc != 2 || Highs_readModel(highs, argv[1]) == kHighsStatusError) {
      fputs("time_highs: name one MPS file that can be read\n", stderr);
      return 2;
    }
    const clock_t start = clock();
    Highs_run(highs);
    times[run] = 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC;
    if (Highs_getModelStatus(highs) != kHighsModelStatusOptimal) {
      fputs("time_highs: no optimum was found\n", stderr);
      return 1;
    }
    optimum = -Highs_getObjectiveValue(highs);
    Highs_destroy(highs);
  }
  qsort(times, runs, sizeof *times, compare);
  printf("%.3f %.3f\n", times[runs / 2], optimum);
  return 0;
}
