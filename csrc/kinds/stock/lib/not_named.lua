return { ok = "config the stock only counts its items: one with named units is set up by init with a list" }
