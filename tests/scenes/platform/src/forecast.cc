// A budget simulation. The regions meet after each quarter, and region 3 has most of the accounts.
#include <pthread.h>

#include <barrier>
#include <chrono>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

int main() {
    constexpr int regions = 6;
    using Clock = std::chrono::steady_clock;
    std::vector<double> balance(regions);
    std::vector<Clock::duration> spent(regions);
    std::barrier quarter(regions, [&]() noexcept {
        std::cout << "answers after";
        for (const auto time : spent) std::cout << ' ' << time / std::chrono::milliseconds(1);
        std::cout << " ms" << std::endl;
    });
    std::vector<std::jthread> threads;
    for (int region = 0; region < regions; ++region) {
        threads.emplace_back([&, region] {
            pthread_setname_np(pthread_self(), ("region-" + std::to_string(region)).c_str());
            std::mt19937 random(region);
            std::normal_distribution<double> spending;
            for (;;) {
                const auto start = Clock::now();
                for (int left = region == 3 ? 1200000 : 30000; left > 0; --left)
                    balance[region] += spending(random);
                spent[region] = Clock::now() - start;
                quarter.arrive_and_wait();
            }
        });
    }
}
