-- For wrk: every request has a query of its own, so none is in the cache.
local run, count = os.time(), 0

function request()
  count = count + 1
  return wrk.format(nil, wrk.path .. "?n=" .. run .. "-" .. count)
end
