package main

import (
	"math"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

type redsyncLibrary struct {
	client *redis.Client
	mutex  *redsync.Mutex
}

func newRedsync(address string) library {
	l := &redsyncLibrary{client: redis.NewClient(&redis.Options{Addr: address, Protocol: 2})}
	l.retryEvery(0)
	return l
}

func (l *redsyncLibrary) retryEvery(delay time.Duration) {
	options := []redsync.Option{redsync.WithExpiry(30 * time.Second), redsync.WithTries(math.MaxInt32)}
	if delay > 0 {
		options = append(options, redsync.WithRetryDelay(delay))
	}
	l.mutex = redsync.New(goredis.NewPool(l.client)).NewMutex(lockName, options...)
}

func (l *redsyncLibrary) acquire()        { check(l.mutex.Lock()) }
func (l *redsyncLibrary) release()        { must(l.mutex.Unlock()) }
func (l *redsyncLibrary) get() int64      { return must(l.client.Get(ctx, counterKey).Int64()) }
func (l *redsyncLibrary) set(value int64) { check(l.client.Set(ctx, counterKey, value, 0).Err()) }
func (l *redsyncLibrary) close()          { check(l.client.Close()) }
