-- The page's first table: what was done, then the workload and column that show it, the unit, and for us and for the
-- nearest alternative the contender. A row is left out if our figure was not measured.
return {
  { "`stock:buy` on one item, from two nginx workers", "hot-item", "rate", "a second", "buy", "order_script" },
  { "The same, in Redis's processor time", "hot-item", "redis_us", "µs an order", "buy", "order_script" },
  { "The same, with Redis 1 ms away", "hot-item-delayed", "rate", "a second", "buy", "order_script" },
  { "The same, with `appendfsync always`", "durable", "rate", "a second", "fsync", "fsync_script" },
  { "`semaphore:try`, from two nginx workers", "hot-item", "rate", "a second", "semaphore", "permit_script" },
  { "`lock:update` from nginx, 1 ms away", "nginx-lock-delayed", "rate", "a second", "update", "worker_queue" },
  { "`lock:with` from nginx, 1 ms away", "nginx-lock-delayed", "rate", "a second", "lock", "worker_queue" },
  { "32 processes on one lock, 1 ms away", "contended-delayed", "rate", "sales a second", "commit", "redisson" },
  { "The longest wait among those", "contended-delayed", "longest", "ms", "commit", "redisson" },
  { "A free lock, taken and released", "uncontended", "rate", "a second", "redlatch", "rueidislock" },
  { "`kill -9` to the next grant, with `takeover`", "takeover", "median", "s", "redlatch", "redisson" },
}
