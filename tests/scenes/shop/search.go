// The product search, on port 8004.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	reload    = flag.Duration("reload", 0, "time between reloads of the catalog")
	collector = flag.String("collector", "", "Unix socket that takes an event for each query")
	indexFile = flag.String("index", "", "file in which queries look their words up")
	shards    = flag.Int("shards", 0, "backends to ask, from port 9010 on")

	catalog sync.RWMutex
	events  = make(chan []byte, 8)
	index   []byte
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func fetch(port int) {
	response := must(http.Get(fmt.Sprint("http://127.0.0.1:", port)))
	io.Copy(io.Discard, response.Body)
	response.Body.Close()
}

func reloadCatalog() {
	for range time.Tick(*reload) {
		catalog.Lock()
		fetch(9002)
		catalog.Unlock()
	}
}

func sendEvents() {
	socket := must(net.Dial("unix", *collector))
	for event := range events {
		must(socket.Write(event))
	}
}

func query(w http.ResponseWriter, _ *http.Request) {
	catalog.RLock()
	defer catalog.RUnlock()
	var asked sync.WaitGroup
	for i := 0; i < *shards; i++ {
		asked.Add(1)
		go func(port int) { fetch(port); asked.Done() }(9010 + i)
	}
	asked.Wait()
	hits := 0
	for i := 0; i < 600 && index != nil; i++ {
		hits += int(index[rand.Intn(len(index))])
	}
	if *collector != "" {
		events <- []byte(strings.Repeat("impression ", 1489))
	}
	fmt.Fprintln(w, hits)
}

func main() {
	flag.Parse()
	if *reload > 0 {
		go reloadCatalog()
	}
	if *collector != "" {
		go sendEvents()
	}
	if *indexFile != "" {
		file := must(os.Open(*indexFile))
		size := int(must(file.Stat()).Size())
		index = must(syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED))
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8004", http.HandlerFunc(query)))
}
