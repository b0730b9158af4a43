// A benchmark client for redsync or rueidislock. The commands are described in ../../crew.lua.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const (
	lockName   = "bench:lock"
	counterKey = "bench:sold"
)

// A library is one connected client and its handle on the lock.
type library interface {
	retryEvery(delay time.Duration) // 0 is the library's default
	acquire()
	release()
	get() int64
	set(value int64)
	close()
}

var ctx = context.Background()

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func now() int64 { return time.Now().UnixMicro() }

func sleepUntil(moment int64) { time.Sleep(time.Until(time.UnixMicro(moment))) }

func cycle(lock library, start, stop int64) string {
	sleepUntil(start)
	cycles := 0
	for ; now() < stop; cycles++ {
		lock.acquire()
		lock.release()
	}
	return strconv.Itoa(cycles)
}

func sell(lock library, start, stop int64) string {
	sleepUntil(start)
	inTime := 0
	var waits []int64
	for asked := now(); asked < stop; {
		lock.acquire()
		waits = append(waits, now()-asked)
		lock.set(lock.get() + 1)
		lock.release()
		if asked = now(); asked < stop {
			inTime++
		}
	}
	return fmt.Sprint(inTime, " ", strings.Trim(fmt.Sprint(waits), "[]"))
}

func main() {
	runtime.GOMAXPROCS(1) // one caller a process: both libraries are faster without hops between threads
	connect := map[string]func(string) library{"redsync": newRedsync, "rueidislock": newRueidislock}[os.Args[1]]
	driver := must(net.Dial("tcp", "127.0.0.1:"+os.Args[2]))
	var lock library
	for lines := bufio.NewScanner(driver); lines.Scan(); {
		var command string
		var first, second int64
		must(fmt.Sscan(lines.Text(), &command, &first, &second))
		var reply any = 0
		switch command {
		case "connect":
			lock = connect(fmt.Sprint("127.0.0.1:", first))
		case "retry":
			lock.retryEvery(time.Duration(first) * time.Millisecond)
		case "cycle":
			reply = cycle(lock, first, second)
		case "sell":
			reply = sell(lock, first, second)
		case "take":
			lock.acquire()
			reply = now()
		case "give":
			reply = now()
			lock.release()
		case "close":
			lock.close()
		default:
			log.Fatal("unknown command ", command)
		}
		must(fmt.Fprintln(driver, reply))
	}
}
