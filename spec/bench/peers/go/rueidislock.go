package main

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
)

type rueidisLibrary struct {
	locker rueidislock.Locker
	data   rueidis.Client // the locker's own client would track the counter, and be told of every sale
	unlock context.CancelFunc
}

func newRueidislock(address string) library {
	addresses := []string{address}
	return &rueidisLibrary{
		locker: must(rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption:   rueidis.ClientOption{InitAddress: addresses},
			KeyMajority:    1,
			NoLoopTracking: true,
			KeyValidity:    30 * time.Second,
			TryNextAfter:   3 * time.Second, // also the time limit of one attempt
		})),
		data: must(rueidis.NewClient(rueidis.ClientOption{
			InitAddress:       addresses,
			DisableCache:      true,
			PipelineMultiplex: -1,
		})),
	}
}

// Waiters are woken by Redis and never poll.
func (l *rueidisLibrary) retryEvery(time.Duration) {}

// With one key a waiter can miss its wake-up and sleep for good, so a long wait is started afresh.
func (l *rueidisLibrary) acquire() {
	for {
		attempt, cancel := context.WithCancel(ctx)
		restart := time.AfterFunc(time.Second, cancel)
		_, unlock, err := l.locker.WithContext(attempt, lockName)
		if restart.Stop() {
			check(err)
			l.unlock = unlock
			return
		}
		if err == nil {
			unlock()
		}
	}
}

func (l *rueidisLibrary) release() { l.unlock() }

func (l *rueidisLibrary) get() int64 {
	return must(l.data.Do(ctx, l.data.B().Get().Key(counterKey).Build()).AsInt64())
}

func (l *rueidisLibrary) set(value int64) {
	check(l.data.Do(ctx, l.data.B().Set().Key(counterKey).Value(strconv.FormatInt(value, 10)).Build()).Error())
}

func (l *rueidisLibrary) close() {
	l.locker.Close()
	l.data.Close()
}
