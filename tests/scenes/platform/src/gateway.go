// Sends requests at random times, whether or not earlier ones have been answered.
// Each tries the URLs in turn until one answers.
package main

import (
	"flag"
	"fmt"
	"io"
	"math/rand"
	"net/http"
	"sort"
	"time"
)

func fetch(client *http.Client) bool {
	for _, url := range flag.Args() {
		if answer, err := client.Get(url); err == nil {
			io.Copy(io.Discard, answer.Body)
			answer.Body.Close()
			return answer.StatusCode == http.StatusOK
		}
	}
	return false
}

func main() {
	rate := flag.Float64("rate", 10, "requests a second")
	timeout := flag.Duration("timeout", time.Minute, "for each URL")
	flag.Parse()
	client := &http.Client{Timeout: *timeout, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}
	latencies := make(chan int, 1000)
	go func() {
		for {
			time.Sleep(time.Duration(rand.ExpFloat64() / *rate * float64(time.Second)))
			go func() {
				if start := time.Now(); fetch(client) {
					latencies <- int(time.Since(start).Milliseconds())
				}
			}()
		}
	}()
	for range time.Tick(2 * time.Second) {
		ms := make([]int, len(latencies))
		for i := range ms {
			ms[i] = <-latencies
		}
		sort.Ints(ms)
		if n := len(ms); n > 0 {
			fmt.Printf("gateway: %d answers, median %d ms, worst %d ms\n", n, ms[n/2], ms[n-1])
		} else {
			fmt.Println("gateway: none")
		}
	}
}
