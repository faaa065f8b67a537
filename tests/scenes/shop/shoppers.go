// Visitors who arrive whether or not earlier ones were served. Prints path, status and milliseconds.
package main

import (
	"flag"
	"fmt"
	"io"
	"math/rand"
	"net/http"
	"time"
)

func visit(url string) {
	request, _ := http.NewRequest("GET", url, nil)
	start, status := time.Now(), 0
	if response, err := http.DefaultClient.Do(request); err == nil {
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
		status = response.StatusCode
	}
	fmt.Println(request.URL.Path, status, time.Since(start).Milliseconds())
}

func main() {
	every := flag.Duration("every", 200*time.Millisecond, "mean time between arrivals")
	burst := flag.Int("burst", 1, "visitors in each arrival")
	flag.Parse()
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 32
	for {
		for i := 0; i < *burst; i++ {
			go visit(flag.Arg(0))
		}
		time.Sleep(time.Duration(float64(*every) * (0.6 + 0.8*rand.Float64())))
	}
}
