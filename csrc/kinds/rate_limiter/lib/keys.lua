-- The count's key and the takes'. They are Redisson's, unless a cluster would put those in other slots.
return MAYBE_KEY.free or MAYBE_KEY.own_free, MAYBE_KEY.takes or MAYBE_KEY.own_takes
