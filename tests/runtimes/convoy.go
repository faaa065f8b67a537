// As convoy.c, with goroutines and a sync.Mutex.
package main

import (
	"fmt"
	"sync"
	"time"
)

var cache sync.Mutex
var waited time.Duration

func access(hold time.Duration) {
	start := time.Now()
	cache.Lock()
	waited += time.Since(start)
	time.Sleep(hold)
	cache.Unlock()
}

func main() {
	for i := 0; i < 3; i++ {
		go func() {
			for {
				access(0)
				time.Sleep(7 * time.Millisecond)
			}
		}()
	}
	for round := 0; round < 10; round++ {
		access(50 * time.Millisecond)
		time.Sleep(15 * time.Millisecond)
	}
	cache.Lock()
	fmt.Println(waited.Nanoseconds())
}
