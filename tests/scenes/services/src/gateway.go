// A net/http service. Like the kit's other servers, it answers GET /ROUTE/NUMBER.
//
// usage: gateway PORT [INDEX_FILE]
package main

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"log"
	"math/rand"
	"net"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	_ "github.com/lib/pq"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func route(name string, handle func(n int) any) {
	http.HandleFunc("/"+name+"/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, handle(must(strconv.Atoi(path.Base(r.URL.Path)))))
	})
}

func pay(millis int) any {
	response := must(http.Get(fmt.Sprint("http://127.0.0.1:9000/wait/", millis)))
	defer response.Body.Close()
	return must(io.Copy(io.Discard, response.Body))
}

// resolve asks the registry over UDP until it answers.
func resolve(timeoutMillis int) any {
	conn := must(net.Dial("udp", "127.0.0.1:8600"))
	defer conn.Close()
	for {
		conn.Write([]byte("payments"))
		conn.SetReadDeadline(time.Now().Add(time.Duration(timeoutMillis) * time.Millisecond))
		if _, err := conn.Read(make([]byte, 64)); err == nil {
			return pay(2)
		}
	}
}

func main() {
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 64
	route("pay", pay)
	route("resolve", resolve)
	route("wait", func(millis int) any {
		time.Sleep(time.Duration(millis) * time.Millisecond)
		return "ok"
	})
	route("sign", func(kilobytes int) any {
		digest, block := sha256.New(), make([]byte, 1024)
		for i := 0; i < kilobytes; i++ {
			digest.Write(block)
		}
		return digest.Sum(nil)[0]
	})

	bulkhead := make(chan struct{}, 2)
	route("bulkhead", func(millis int) any {
		bulkhead <- struct{}{}
		defer func() { <-bulkhead }()
		return pay(millis)
	})

	database := must(sql.Open("postgres", "sslmode=disable"))
	database.SetMaxOpenConns(4)
	database.SetMaxIdleConns(4)
	route("order", func(id int) any {
		return must(database.Exec("select total from orders where id = $1", id))
	})
	route("report", func(millis int) any {
		return must(database.Exec("select pg_sleep($1)", float64(millis)/1000))
	})

	var audit *log.Logger
	var connect sync.Once
	route("audit", func(size int) any {
		connect.Do(func() { audit = log.New(must(net.Dial("unix", "/run/sink")), "", log.LstdFlags) })
		audit.Println(strings.Repeat("x", size))
		return "ok"
	})

	if len(os.Args) > 2 {
		file := must(os.Open(os.Args[2]))
		size := int(must(file.Stat()).Size())
		index := must(syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED))
		route("search", func(terms int) any {
			hits := 0
			for i := 0; i < terms; i++ {
				hits += int(index[rand.Intn(size)])
			}
			return hits
		})
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
