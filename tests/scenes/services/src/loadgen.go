// An open-loop HTTP client: it sends on time, however many answers are outstanding.
//
// usage: loadgen PERIOD BURST URL
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"sort"
	"strconv"
	"time"
)

type result struct {
	took time.Duration
	ok   bool
}

func fetch(url string, results chan<- result) {
	start := time.Now()
	response, err := http.Get(url)
	if err == nil {
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	results <- result{time.Since(start), err == nil && response.StatusCode == http.StatusOK}
}

func main() {
	period, _ := time.ParseDuration(os.Args[1])
	burst, _ := strconv.Atoi(os.Args[2])
	url := os.Args[3]
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 64
	results, send, report := make(chan result), time.Tick(period), time.Tick(2*time.Second)
	var millis []int
	open, failed := 0, 0
	for {
		select {
		case <-send:
			for i := 0; i < burst; i++ {
				open++
				go fetch(url, results)
			}
		case r := <-results:
			open--
			millis = append(millis, int(r.took.Milliseconds()))
			if !r.ok {
				failed++
			}
		case <-report:
			fmt.Printf("%s: %d open, %d failed, %s\n", url, open, failed, summary(millis))
			millis, failed = nil, 0
		}
	}
}

func summary(millis []int) string {
	n := len(millis)
	if n == 0 {
		return "none done"
	}
	sort.Ints(millis)
	return fmt.Sprintf("%d done, median %d ms, max %d ms", n, millis[n/2], millis[n-1])
}
