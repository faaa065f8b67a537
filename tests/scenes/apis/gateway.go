// An API gateway in front of upstream. usage: gateway MAX_CONNECTIONS
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

func forward(w http.ResponseWriter, client *http.Client, url string) bool {
	response, err := client.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	io.Copy(w, response.Body)
	return true
}

func main() {
	limit, _ := strconv.Atoi(os.Args[1])
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: limit, MaxIdleConnsPerHost: 64}}
	http.HandleFunc("/call", func(w http.ResponseWriter, r *http.Request) {
		for _, backoff := range []time.Duration{100, 200, 400, 800} {
			if forward(w, client, "http://127.0.0.1:9000/"+r.URL.RawQuery) {
				return
			}
			time.Sleep(backoff * time.Millisecond)
		}
		w.WriteHeader(http.StatusBadGateway)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", nil))
}
