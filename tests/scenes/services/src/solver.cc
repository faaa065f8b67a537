// An OpenMP time-stepper over four blocks of a mesh, of which the last may be refined.
//
// usage: solver CELLS REFINEMENT MILLISECONDS_BETWEEN_STEPS
#include <omp.h>
#include <pthread.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <string>
#include <thread>

int main(int, char** argv) {
  const int cells = std::stoi(argv[1]), refinement = std::stoi(argv[2]);
#pragma omp parallel num_threads(4)
  pthread_setname_np(pthread_self(), ("solver-" + std::to_string(omp_get_thread_num())).c_str());

  for (;;) {
    double start = omp_get_wtime(), done[4], residual = 0;
#pragma omp parallel for num_threads(4) schedule(static) reduction(+ : residual)
    for (int block = 0; block < 4; block++) {
      for (int i = 0; i < cells * (block == 3 ? refinement : 1); i++) residual += std::sin(i);
      done[block] = (omp_get_wtime() - start) * 1000;
    }
    std::printf("residual %.2f, blocks done at %.0f %.0f %.0f %.0f ms\n", residual, done[0], done[1],
                done[2], done[3]);
    std::fflush(stdout);
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(argv[3])));
  }
}
