// Small network services. Unless it is HTTP, a request is one line and so is its answer.
//
//	relay backend PORT DELAY     answers after DELAY, any number at once
//	relay http PORT DELAY        the same over HTTP
//	relay lossy PORT             a UDP registry that loses every third question
//	relay audit PORT             logs each request to stdout before it answers
//	relay load PORT PAUSE        six clients
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func serve(address string, handle func()) {
	listener := must(net.Listen("tcp", address))
	for {
		go func(peer net.Conn) {
			defer peer.Close()
			for lines := bufio.NewScanner(peer); lines.Scan(); {
				handle()
				fmt.Fprintln(peer, "ok")
			}
		}(must(listener.Accept()))
	}
}

func load(address string, pause time.Duration) {
	times := make(chan time.Duration, 1000)
	for i := 0; i < 6; i++ {
		go func() {
			peer := must(net.Dial("tcp", address))
			for answers := bufio.NewReader(peer); ; time.Sleep(pause) {
				start := time.Now()
				fmt.Fprintln(peer, "event")
				must(answers.ReadString('\n'))
				times <- time.Since(start)
			}
		}()
		time.Sleep(pause / 6)
	}
	for range time.Tick(time.Second) {
		calls, worst := len(times), time.Duration(0)
		for i := 0; i < calls; i++ {
			if took := <-times; took > worst {
				worst = took
			}
		}
		fmt.Printf("%d calls, max %d ms\n", calls, worst.Milliseconds())
	}
}

func main() {
	address := "127.0.0.1:" + os.Args[2]
	delay, _ := time.ParseDuration(os.Args[len(os.Args)-1])
	switch os.Args[1] {
	case "backend":
		serve(address, func() { time.Sleep(delay) })
	case "http":
		log.Fatal(http.ListenAndServe(address, http.HandlerFunc(
			func(http.ResponseWriter, *http.Request) { time.Sleep(delay) })))
	case "lossy":
		socket, question := must(net.ListenPacket("udp", address)), make([]byte, 512)
		for n := 1; ; n++ {
			if size, peer, err := socket.ReadFrom(question); err == nil && n%3 != 0 {
				socket.WriteTo(question[:size], peer)
			}
		}
	case "audit":
		audit := log.New(os.Stdout, "", log.LstdFlags)
		serve(address, func() { audit.Print(strings.Repeat("field=value ", 330)) })
	case "load":
		load(address, delay)
	}
}
