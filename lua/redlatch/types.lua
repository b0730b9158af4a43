---@meta
--- The types of the public API, for editors and the type checker. docs/api.md is the reference. Never loaded.

---@alias redlatch.Code
---| "busy"
---| "timeout"
---| "lost"
---| "not_owner"
---| "deadlock"
---| "unavailable"
---| "unknown"
---| "unreplicated"
---| "no_quorum"
---| "auth"
---| "tls"
---| "config"
---| "redis"
---| "cannot_yield"
---| "overloaded"
---| "closed"
---| "sold_out"
---| "over_limit"
---| "expired"
---| "cancelled"
---| "conflict"
---| "absent"
---| "failed"
---| "no_order"
---| "no_stock"
---| "not_open"
---| "ended"
---| "sold"
---| "not_sold"
---| "trimmed"
---| "rolled_back"
---| "taken"
---| "no_unit"
---| "waiting"
---| "full"
---| "not_inside"
---| "no_room"

--- A string of decimal digits does for a number.
---@alias redlatch.Seconds number|string
---@alias redlatch.Whole integer|string

--- The base of every table of options, so that a mistyped name is reported.
---@class redlatch.Closed
---@field [string] "an unknown option"

---@class redlatch.Wait: redlatch.Closed
---@field wait? redlatch.Seconds

---@class redlatch.Terms: redlatch.Wait
---@field lease? redlatch.Seconds
---@field renew? boolean
---@field max_hold? redlatch.Seconds
---@field takeover? redlatch.Seconds|false
---@field pass? boolean
---@field owner? any

---@alias redlatch.How redlatch.Seconds|redlatch.Terms
---@alias redlatch.Body fun(hold: redlatch.Hold, ...): ...
---@alias redlatch.Word string|number
---@alias redlatch.Script fun(keys?: redlatch.Word[], args?: redlatch.Word[]): any, string?, redlatch.Code?

---@class redlatch.TlsOptions: redlatch.Closed
---@field ca_file? string
---@field cert_file? string
---@field key_file? string
---@field server_name? string
---@field verify? boolean

---@class redlatch.SentinelOptions: redlatch.Login
---@field master string
---@field [integer] string

---@class redlatch.Options: redlatch.Terms
---@field url? string
---@field sentinel? redlatch.SentinelOptions
---@field cluster? string[]
---@field username? string
---@field password? string
---@field db? redlatch.Whole
---@field tls? boolean|redlatch.TlsOptions
---@field io_timeout? redlatch.Seconds
---@field replicas? "auto"|redlatch.Whole
---@field allow_eviction? boolean
---@field confirm? "grants"|"all"
---@field address_map? table<string, string> from announced to reachable addresses
---@field fail_fast? boolean
---@field max_pending? redlatch.Whole
---@field prefix? string
---@field label? string
---@field observe? fun(event: redlatch.Observation)

---@class redlatch.Observation
---@field kind string what made the handle, such as "lock" or "stock", or "client"
---@field name string
---@field method string
---@field code? redlatch.Code nil for a success
---@field seconds number
---@field held? number the part of them that the function of `with`, `run` or `update` took

---@class redlatch.Login: redlatch.Closed
---@field username? string
---@field password? string

---@class redlatch.Credentials: redlatch.Login
---@field tls? boolean|redlatch.TlsOptions
---@field sentinel? redlatch.Login

---@class redlatch.FairLockOptions: redlatch.Terms
---@field reentrant? boolean

---@class redlatch.LockOptions: redlatch.FairLockOptions
---@field fenced? boolean|"clock"
---@field poll? boolean
---@field every? redlatch.Seconds
---@field offset? redlatch.Seconds

---@class redlatch.OnceOptions: redlatch.Terms
---@field keep? redlatch.Seconds
---@field fenced? boolean|"clock"
---@field poll? boolean

---@class redlatch
---@field new fun(options?: string|redlatch.Options): redlatch.Client?, string?, redlatch.Code?
---@field multi_lock fun(locks: redlatch.Lock[], options?: redlatch.Terms): redlatch.Lock
---@field red_lock fun(locks: redlatch.Lock[], options?: redlatch.Terms): redlatch.Lock
---@field cart fun(lines: { [1]: redlatch.Stock, [2]: redlatch.Whole|redlatch.Id[]|nil }[]): redlatch.Cart
---@field now fun(): number
---@field sleep fun(seconds: redlatch.Seconds): true?, string?, redlatch.Code?
---@field use_host fun(adapter: redlatch.Adapter): redlatch.Adapter the previous one
---@field null lightuserdata
---@field _VERSION string

---@class redlatch.Client
---@field call fun(self: self, command: string, ...: redlatch.Word): any, string?, redlatch.Code?
---@field script fun(self: self, source: string): redlatch.Script
---@field id fun(self: self): string
---@field lock fun(self: self, name: string, options?: redlatch.LockOptions): redlatch.Lock
---@field once fun(self: self, name: string, options?: redlatch.OnceOptions): redlatch.Once
---@field fair_lock fun(self: self, name: string, options?: redlatch.FairLockOptions): redlatch.Lock
---@field rwlock fun(self: self, name: string, options?: redlatch.Terms): redlatch.ReadWriteLock
---@field semaphore fun(self: self, name: string, options?: redlatch.Wait): redlatch.Semaphore
---@field expirable_semaphore fun(self: self, name: string, options?: redlatch.Terms): redlatch.ExpirableSemaphore
---@field latch fun(self: self, name: string, options?: redlatch.Wait): redlatch.Latch
---@field rate_limiter fun(self: self, name: string, options?: redlatch.RateLimiterOptions): redlatch.RateLimiter
---@field stock fun(self: self, name: string, options?: redlatch.StockOptions): redlatch.Stock
---@field waiting_room fun(self: self, name: string): redlatch.WaitingRoom
---@field configure fun(self: self, options: redlatch.Credentials): true?, string?, redlatch.Code?
---@field check fun(self: self): redlatch.Finding[]?, string?, redlatch.Code?
---@field stats fun(self: self): redlatch.Stats
---@field close fun(self: self): true

---@class redlatch.Lock
---@field try fun(self: self, options?: redlatch.Terms): redlatch.Hold?, string?, redlatch.Code?
---@field acquire fun(self: self, how?: redlatch.How): redlatch.Hold?, string?, redlatch.Code?
---@field with fun(self: self, how: redlatch.How|redlatch.Body, fn?: redlatch.Body|any, ...): boolean?, any, redlatch.Code|any, ...
---@field release fun(self: self, options?: redlatch.Terms): true?, string?, redlatch.Code?
---@field update fun(self: self, how: redlatch.How, key: string|redlatch.Update, fn?: redlatch.Update|any, ...): true?, ...
---@field resume fun(self: self, ticket: string, options?: redlatch.Terms): redlatch.Hold?, string?, redlatch.Code?
---@field is_locked fun(self: self): boolean?, string?, redlatch.Code?
---@field hold_count fun(self: self, options?: redlatch.Terms): integer
---@field inspect fun(self: self): redlatch.Inspection?, string?, redlatch.Code?
---@field force_release fun(self: self): boolean?, string?, redlatch.Code?

---@alias redlatch.Update fun(value: string?, ...): ...

---@class redlatch.Once
---@field run fun(self: self, how: redlatch.How|redlatch.Body, fn?: redlatch.Body|any, ...): string?, boolean|string, redlatch.Code?
---@field get fun(self: self): string?, string?, redlatch.Code?
---@field forget fun(self: self): boolean?, string?, redlatch.Code?

---@class redlatch.ReadWriteLock
---@field reader fun(self: self, options?: redlatch.Terms): redlatch.Lock
---@field writer fun(self: self, options?: redlatch.Terms): redlatch.Lock

---@alias redlatch.HoldState "held"|"suspended"|"lost"|"released"

---@class redlatch.Hold
---@field release fun(self: self): true?, string?, redlatch.Code?
---@field valid fun(self: self): boolean
---@field remaining fun(self: self): number
---@field state fun(self: self): redlatch.HoldState, string?
---@field await_lost fun(self: self, wait?: redlatch.Seconds|redlatch.Wait): true?, string?, redlatch.Code?
---@field await_valid fun(self: self, wait?: redlatch.Seconds|redlatch.Wait): true?, string?, redlatch.Code?
---@field call fun(self: self, command: string, ...: redlatch.Word): any, string?, redlatch.Code?
---@field script fun(self: self, source: string): redlatch.Script
---@field commit fun(self: self, command: string, ...: redlatch.Word): any, string?, redlatch.Code?
---@field export fun(self: self, seconds: redlatch.Seconds): string?, string?, redlatch.Code?
---@field period fun(self: self): number?
---@field token fun(self: self): integer?
---@field ids fun(self: self): string[]
---@field extend fun(self: self, seconds: redlatch.Seconds): true?, string?, redlatch.Code?
---@field detach fun(self: self): redlatch.Hold

---@class redlatch.Semaphore
---@field init fun(self: self, n: redlatch.Whole): boolean?, string?, redlatch.Code?
---@field try fun(self: self, n?: redlatch.Whole): true?, string?, redlatch.Code?
---@field acquire fun(self: self, n?: redlatch.Whole|redlatch.Wait, options?: redlatch.Wait): true?, string?, redlatch.Code?
---@field release fun(self: self, n?: redlatch.Whole): true?, string?, redlatch.Code?
---@field available fun(self: self): integer?, string?, redlatch.Code?
---@field add fun(self: self, n: redlatch.Whole): integer?, string?, redlatch.Code?
---@field inspect fun(self: self): redlatch.Inspection?, string?, redlatch.Code?
---@field drain fun(self: self): integer?, string?, redlatch.Code?
---@field delete fun(self: self): boolean?, string?, redlatch.Code?

---@alias redlatch.Count redlatch.Whole|redlatch.Terms

---@class redlatch.ExpirableSemaphore
---@field init fun(self: self, n: redlatch.Whole): boolean?, string?, redlatch.Code?
---@field resize fun(self: self, n: redlatch.Whole): true?, string?, redlatch.Code?
---@field try fun(self: self, n?: redlatch.Count, options?: redlatch.Terms): redlatch.Hold?, string?, redlatch.Code?
---@field acquire fun(self: self, n?: redlatch.Count, options?: redlatch.Terms): redlatch.Hold?, string?, redlatch.Code?
---@field with fun(self: self, n: redlatch.Count|redlatch.Body, options?: redlatch.Body|redlatch.Terms|any, fn?: redlatch.Body|any, ...): boolean?, any, redlatch.Code|any, ...
---@field release fun(self: self, id: string|string[]): true?, string?, redlatch.Code?
---@field available fun(self: self): integer?, string?, redlatch.Code?
---@field extend fun(self: self, id: string|string[], seconds: redlatch.Seconds): true?, string?, redlatch.Code?
---@field inspect fun(self: self): redlatch.Inspection?, string?, redlatch.Code?
---@field capacity fun(self: self): integer?, string?, redlatch.Code?
---@field delete fun(self: self): boolean?, string?, redlatch.Code?

---@class redlatch.Latch
---@field init fun(self: self, n: redlatch.Whole): boolean?, string?, redlatch.Code?
---@field count_down fun(self: self): integer?, string?, redlatch.Code?
---@field count fun(self: self): integer?, string?, redlatch.Code?
---@field await fun(self: self, how?: redlatch.Seconds|redlatch.Wait): true?, string?, redlatch.Code?
---@field delete fun(self: self): boolean?, string?, redlatch.Code?

---@class redlatch.RateLimiterOptions: redlatch.Wait
---@field rate? redlatch.Whole
---@field per? redlatch.Seconds

--- The fourth result of `busy` and `timeout` is the seconds until it is worth asking again.
---@class redlatch.RateLimiter
---@field try fun(self: self, n?: redlatch.Whole): true?, string?, redlatch.Code?, number?
---@field acquire fun(self: self, n?: redlatch.Whole|redlatch.Wait, options?: redlatch.Wait): true?, string?, redlatch.Code?, number?
---@field available fun(self: self): integer?, string?, redlatch.Code?
---@field delete fun(self: self): boolean?, string?, redlatch.Code?

---@alias redlatch.Id string|integer
---@alias redlatch.OrderState "waiting"|"reserved"|"sold"|"cancelled"|"expired"
---@alias redlatch.UnitState "free"|"reserved"|"sold"
---@alias redlatch.Which redlatch.Id|{ id: string }

---@class redlatch.StockOptions: redlatch.Closed
---@field per_buyer? redlatch.Whole
---@field reservation? redlatch.Seconds

---@class redlatch.Checkout: redlatch.Closed
---@field order redlatch.Id
---@field buyer? redlatch.Id
---@field data? string

---@class redlatch.Purchase: redlatch.Checkout
---@field count? redlatch.Whole
---@field units? redlatch.Id[]

---@class redlatch.Reservation: redlatch.Purchase
---@field wait_list? boolean

---@class redlatch.Confirmation: redlatch.Closed
---@field late? boolean

---@class redlatch.Refund: redlatch.Closed
---@field keep? redlatch.Whole|redlatch.Id[]
---@field remove? boolean

---@class redlatch.OrderFilter: redlatch.Closed
---@field state? redlatch.OrderState
---@field buyer? redlatch.Id

---@class redlatch.UnitFilter: redlatch.Closed
---@field state? redlatch.UnitState

---@class redlatch.EventRange: redlatch.Wait
---@field after? redlatch.Id
---@field count? redlatch.Whole

---@class redlatch.Rules: redlatch.Closed
---@field per_buyer? redlatch.Whole|false
---@field reservation? redlatch.Seconds|false
---@field opens? redlatch.Seconds|false
---@field closes? redlatch.Seconds|false
---@field wait_list? redlatch.Whole|false
---@field feed? boolean

---@class redlatch.Order
---@field id string
---@field buyer? string
---@field count integer
---@field state redlatch.OrderState
---@field expires_at? number
---@field data? string
---@field units? string[]
---@field place? integer
---@field changed? boolean

---@class redlatch.Counts
---@field available integer
---@field reserved integer
---@field sold integer
---@field waiting? integer orders
---@field rolled_back? true

---@alias redlatch.Event { cursor: string, at: number, order: redlatch.Order }

--- The fourth result of `taken` and `no_unit` is the unit.
---@class redlatch.Stock
---@field init fun(self: self, n: redlatch.Whole|redlatch.Id[], rules?: redlatch.Rules): boolean?, string?, redlatch.Code?
---@field configure fun(self: self, rules: redlatch.Rules): true?, string?, redlatch.Code?
---@field rules fun(self: self): redlatch.Rules?, string?, redlatch.Code?
---@field add fun(self: self, n: redlatch.Whole|redlatch.Id[]): integer?, string?, redlatch.Code?
---@field remove fun(self: self, units: redlatch.Id[]): integer?, string?, redlatch.Code?, string?
---@field buy fun(self: self, purchase: redlatch.Purchase): redlatch.Order?, string?, redlatch.Code?, string?
---@field reserve fun(self: self, purchase: redlatch.Reservation): redlatch.Order?, string?, redlatch.Code?, string?
---@field confirm fun(self: self, order: redlatch.Which, options?: redlatch.Confirmation): redlatch.Order?, string?, redlatch.Code?, string?
---@field extend fun(self: self, order: redlatch.Which, seconds: redlatch.Seconds): redlatch.Order?, string?, redlatch.Code?
---@field unreserve fun(self: self, order: redlatch.Which): redlatch.Order?, string?, redlatch.Code?
---@field cancel fun(self: self, order: redlatch.Which): redlatch.Order?, string?, redlatch.Code?
---@field refund fun(self: self, order: redlatch.Which, options?: redlatch.Refund): redlatch.Order?, string?, redlatch.Code?
---@field order fun(self: self, order: redlatch.Which): redlatch.Order?, string?, redlatch.Code?
---@field orders fun(self: self, only?: redlatch.OrderFilter): fun(): redlatch.Order?
---@field units fun(self: self, only?: redlatch.UnitFilter): fun(): string?, redlatch.UnitState
---@field counts fun(self: self): redlatch.Counts?, string?, redlatch.Code?
---@field events fun(self: self, range?: redlatch.EventRange): redlatch.Event[]?, string?, redlatch.Code?
---@field trim fun(self: self, cursor: string): true?, string?, redlatch.Code?
---@field feed_key fun(self: self): string
---@field reopen fun(self: self): boolean?, string?, redlatch.Code?
---@field delete fun(self: self): boolean?, string?, redlatch.Code?

---@alias redlatch.CartOrder { id: string, state: redlatch.OrderState, changed?: boolean, lines: redlatch.Order[] }

--- The fourth result is the line at fault, and the fifth its unit.
---@class redlatch.Cart
---@field buy fun(self: self, checkout: redlatch.Checkout): redlatch.CartOrder?, string?, redlatch.Code?, integer?, string?
---@field reserve fun(self: self, checkout: redlatch.Checkout): redlatch.CartOrder?, string?, redlatch.Code?, integer?, string?
---@field confirm fun(self: self, order: redlatch.Which, options?: redlatch.Confirmation): redlatch.CartOrder?, string?, redlatch.Code?, integer?, string?
---@field extend fun(self: self, order: redlatch.Which, seconds: redlatch.Seconds): redlatch.CartOrder?, string?, redlatch.Code?, integer?
---@field unreserve fun(self: self, order: redlatch.Which): redlatch.CartOrder?, string?, redlatch.Code?, integer?
---@field cancel fun(self: self, order: redlatch.Which): redlatch.CartOrder?, string?, redlatch.Code?, integer?
---@field order fun(self: self, order: redlatch.Which): redlatch.CartOrder?, string?, redlatch.Code?, integer?

---@class redlatch.RoomRules: redlatch.Closed
---@field capacity? redlatch.Whole
---@field rate? redlatch.Whole|false
---@field opens? redlatch.Seconds|false
---@field closes? redlatch.Seconds|false
---@field stay? redlatch.Seconds|false
---@field grace? redlatch.Seconds|false
---@field keep? redlatch.Seconds|false
---@field limit? redlatch.Whole|false

---@alias redlatch.VisitState "early"|"waiting"|"inside"

---@class redlatch.Visit
---@field id string
---@field state redlatch.VisitState
---@field retry_after? number
---@field place? integer
---@field eta? number
---@field expires_at? number

---@class redlatch.WaitingRoom
---@field init fun(self: self, rules: redlatch.RoomRules): boolean?, string?, redlatch.Code?
---@field configure fun(self: self, rules: redlatch.RoomRules): true?, string?, redlatch.Code?
---@field rules fun(self: self): redlatch.RoomRules?, string?, redlatch.Code?
---@field enter fun(self: self, id: redlatch.Which): redlatch.Visit?, string?, redlatch.Code?
---@field check fun(self: self, id: redlatch.Which): redlatch.Visit?, string?, redlatch.Code?
---@field extend fun(self: self, id: redlatch.Which, seconds: redlatch.Seconds): redlatch.Visit?, string?, redlatch.Code?
---@field leave fun(self: self, id: redlatch.Which): boolean?, string?, redlatch.Code?
---@field counts fun(self: self): { waiting: integer, inside: integer, admitted: integer }?, string?, redlatch.Code?
---@field delete fun(self: self): boolean?, string?, redlatch.Code?

---@class redlatch.ClientInfo
---@field host string
---@field pid integer
---@field label string

---@class redlatch.Inspection
---@field holders string[]
---@field remaining number
---@field waiters integer
---@field clients table<string, redlatch.ClientInfo> by uuid
---@field members? (redlatch.Inspection|false)[]

---@class redlatch.Finding
---@field code "role"|"server"|"eviction"|"persistence"|"acl"|"replicas"|"confirm"|"takeover"|"pubsub"|"unreadable"
---@field message string
---@field server string

---@class redlatch.Histogram
---@field count integer
---@field sum number
---@field buckets { le: number, count: integer }[]

---@class redlatch.Stats
---@field host "blocking"|"nginx"|"cqueues"|"luv"|string
---@field wakeups "event"|"polling"
---@field pending integer
---@field holds integer
---@field grants integer
---@field refusals integer
---@field losses integer
---@field renewals integer
---@field reconnects integer
---@field missing_replicas integer
---@field degraded integer
---@field errors table<redlatch.Code, integer>
---@field wait_time redlatch.Histogram
---@field hold_time redlatch.Histogram

-- The rest is internal.

---@class redlatch.Operation: userdata

--- One caller's go in an update.
---@class redlatch.Turn
---@field apply fun(self: self, value: string?, ...): boolean, ...
---@field submit fun(self: self, value: any): true?, string?, redlatch.Code?
---@field abandon fun(self: self)

---@class redlatch.Setup
---@field replicas integer
---@field confirm "grants"|"all"
---@field takeover number
---@field prefix string
---@field announced integer[] the replicas of each primary, by the sentinels or the slot map
---@field [integer] string the primaries
