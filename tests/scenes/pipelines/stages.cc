// Batch stages, which print their progress.
//   stages reduce SKEW   four reducers meet after each window; the last has SKEW times the keys
//   stages join FILE     looks records up in a mapped table
//   stages route         a router and a rebalancer take two locks in opposite orders
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <iostream>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

static void report(const std::string& what, Clock::time_point start) {
  std::cout << what + " took " + std::to_string((Clock::now() - start) / 1ms) + " ms\n"
            << std::flush;
}

static std::jthread named(std::string name, auto work) {
  return std::jthread([=] {
    pthread_setname_np(pthread_self(), name.c_str());
    work();
  });
}

static void reduce(int skew) {
  auto start = Clock::now();
  std::barrier window(4, [&]() noexcept {
    report("window", start);
    start = Clock::now();
  });
  std::vector<std::jthread> reducers;
  for (int part = 0; part < 4; part++)
    reducers.push_back(named("reducer-" + std::to_string(part), [&, part] {
      std::minstd_rand random(part + 1);
      std::vector<unsigned> keys(20000 * (part == 3 ? skew : 1));
      for (;;) {
        std::ranges::generate(keys, std::ref(random));
        std::ranges::sort(keys);
        window.arrive_and_wait();
      }
    }));
}

static void join(const char* path) {
  const int file = open(path, O_RDONLY);
  const size_t size = lseek(file, 0, SEEK_END);
  const auto* table =
      static_cast<volatile char*>(mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0));
  for (std::minstd_rand random;; std::this_thread::sleep_for(20ms)) {
    const auto start = Clock::now();
    int matches = 0;
    for (int record = 0; record < 3000; record++) matches += table[random() % size] == 0;
    report(std::to_string(matches) + " matches", start);
  }
}

static void route() {
  std::mutex routes, partitions;
  std::vector<std::jthread> threads;
  for (int n = 0; n < 3; n++)
    threads.push_back(named("router", [&] {
      for (;; std::this_thread::sleep_for(300ms)) {
        const auto start = Clock::now();
        const std::lock_guard first(routes), second(partitions);
        report("routing", start);
      }
    }));
  threads.push_back(named("rebalancer", [&] {
    while (access("/tmp/rebalance", F_OK) != 0) std::this_thread::sleep_for(100ms);
    const std::lock_guard first(partitions);
    std::cout << "rebalancing" << std::endl;
    std::this_thread::sleep_for(400ms);
    const std::lock_guard second(routes);
    std::cout << "rebalanced" << std::endl;
  }));
}

int main(int, char** argv) {
  const std::string stage = argv[1];
  if (stage == "reduce") reduce(std::stoi(argv[2]));
  if (stage == "join") join(argv[2]);
  if (stage == "route") route();
}
