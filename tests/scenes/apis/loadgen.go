// An open-loop HTTP client. usage: loadgen URL BURST INTERVAL
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"
)

func main() {
	url := os.Args[1]
	burst, _ := strconv.Atoi(os.Args[2])
	interval, _ := time.ParseDuration(os.Args[3])
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	slots := make(chan bool, 40)
	for range time.Tick(interval) {
		for i := 0; i < burst; i++ {
			slots <- true
			go func() {
				start, status := time.Now(), 0
				if response, err := client.Get(url); err == nil {
					io.Copy(io.Discard, response.Body)
					response.Body.Close()
					status = response.StatusCode
				}
				fmt.Println(url, status, time.Since(start).Milliseconds(), "ms")
				<-slots
			}()
		}
	}
}
