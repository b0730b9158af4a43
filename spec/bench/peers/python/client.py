"""A benchmark client for redis-py's Lock. The commands are described in ../../crew.lua."""

import socket
import sys
import time

import redis

LOCK = "bench:lock"
COUNTER = "bench:sold"


def now():
    return time.time_ns() // 1000


def sleep_until(moment):
    time.sleep(max(0, moment - now()) / 1e6)


class Client:
    def connect(self, port, _):
        self.redis = redis.Redis("127.0.0.1", port, single_connection_client=True)
        self.retry(0, 0)

    def retry(self, milliseconds, _):
        options = {"sleep": milliseconds / 1000} if milliseconds else {}
        self.lock = self.redis.lock(LOCK, timeout=30, thread_local=False, **options)

    def cycle(self, start, stop):
        sleep_until(start)
        cycles = 0
        while now() < stop:
            self.lock.acquire()
            self.lock.release()
            cycles += 1
        return [cycles]

    def sell(self, start, stop):
        sleep_until(start)
        in_time, waits, asked = 0, [], now()
        while asked < stop:
            self.lock.acquire()
            waits.append(now() - asked)
            self.redis.set(COUNTER, int(self.redis.get(COUNTER)) + 1)
            self.lock.release()
            asked = now()
            in_time += asked < stop
        return [in_time, *waits]

    def take(self, *_):
        self.lock.acquire()
        return [now()]

    def give(self, *_):
        moment = now()
        self.lock.release()
        return [moment]

    def close(self, *_):
        self.redis.close()


def main():
    client = Client()
    driver = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    for line in driver.makefile():
        command, first, second = line.split()
        reply = getattr(client, command)(int(first), int(second)) or [0]
        driver.sendall(" ".join(map(str, reply)).encode() + b"\n")


if __name__ == "__main__":
    main()
