// A third party's API, with no limit on concurrency: /N answers after about N milliseconds.
package main

import (
	"log"
	"math/rand"
	"net/http"
	"strconv"
	"time"
)

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:9000", http.HandlerFunc(
		func(w http.ResponseWriter, r *http.Request) {
			ms, _ := strconv.Atoi(r.URL.Path[1:])
			time.Sleep(time.Duration(ms*(800+rand.Intn(400))) * time.Microsecond)
			w.Write([]byte("ok"))
		})))
}
