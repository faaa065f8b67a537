// A remote API's stand-in: /N answers after about N milliseconds, and any other path is a 503.
// With POOL and URL, it is an API that needs one of POOL connections to URL for each answer.
//
// usage: upstream PORT [POOL URL]
package main

import (
	"io"
	"log"
	"math/rand"
	"net/http"
	"os"
	"strconv"
	"time"
)

func delay(w http.ResponseWriter, r *http.Request) {
	ms, err := strconv.ParseFloat(r.URL.Path[1:], 64)
	if err != nil {
		http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
		return
	}
	time.Sleep(time.Duration(ms * (0.8 + 0.4*rand.Float64()) * float64(time.Millisecond)))
	io.WriteString(w, "ok\n")
}

func pooled(size int, url string) http.HandlerFunc {
	client := http.Client{Transport: &http.Transport{MaxConnsPerHost: size}}
	return func(w http.ResponseWriter, _ *http.Request) {
		answer, err := client.Get(url)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer answer.Body.Close()
		io.Copy(w, answer.Body)
	}
}

func main() {
	handler := http.HandlerFunc(delay)
	if len(os.Args) > 2 {
		size, _ := strconv.Atoi(os.Args[2])
		handler = pooled(size, os.Args[3])
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], handler))
}
